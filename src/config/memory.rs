//! How much memory the process should keep within.

use std::fs;
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::{Diagnostic, Result};

/// Below this the program and its buffers leave no room for rows.
const SMALLEST_LIMIT: u64 = 16 << 20;
/// `yt` counts a bare number in megabytes, and no limit in bytes could be this low.
const BARE_MEGABYTES_BELOW: u64 = 1 << 20;

/// The buffers of readers and writers do not shrink with the limit.
const LEAST_SLACK: usize = 256 << 20;
/// A value of this size can take the heap far past the limit between two looks at it.
pub const HUGE_BYTES: usize = 64 << 20;
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

static LIMIT: OnceLock<usize> = OnceLock::new();

/// In bytes: `--memory-limit`, or half of what is allowed.
pub fn limit() -> usize {
    *LIMIT.get_or_init(|| (allowed_bytes() / 2).max(SMALLEST_LIMIT) as usize)
}

/// Returns once the heap has taken nearly all that is allowed, which one step on one huge value can
/// do between two checks. The system would soon kill the process without a word.
pub fn wait_for_exhaustion() -> Diagnostic {
    // Most runs are over before this, and pay for nothing.
    std::thread::sleep(BETWEEN_LOOKS);
    let most = (allowed_bytes() / 10 * 9).max(limit() as u64) as usize;
    while heap_bytes().is_none_or(|bytes| bytes <= most) {
        std::thread::sleep(BETWEEN_LOOKS / 2);
    }
    let message = format!(
        "out of memory: the process has taken over {} MB",
        most >> 20
    );
    Diagnostic::invalid(message).hint("each string, list and `@` table has to fit in memory whole")
}

/// What one sort, join or aggregate may hold. Copies, buffers and the program take the rest.
pub fn working_bytes() -> usize {
    limit() / 6
}

/// The error for rows that must be in memory together, and cannot be.
pub fn exceeded(what: &str) -> Diagnostic {
    let message = format!(
        "{what} cannot be held within the memory limit of {} MB",
        limit() >> 20
    );
    Diagnostic::invalid(message).hint("--memory-limit raises it")
}

/// Fails once the process holds far more than the limit, as it may for one huge value or `@` table.
/// Most calls cost nothing.
pub fn check() -> Result<()> {
    static LAST_LOOK: Mutex<Option<Instant>> = Mutex::new(None);
    let Some(mut last) = LAST_LOOK.try_lock() else {
        return Ok(());
    };
    if last.get_or_insert_with(Instant::now).elapsed() < BETWEEN_LOOKS {
        return Ok(());
    }
    *last = Some(Instant::now());
    check_heap(0)
}

/// Fails if there is no room for one more huge value.
pub fn check_room(bytes: usize) -> Result<()> {
    match bytes < HUGE_BYTES {
        true => Ok(()),
        false => check_heap(bytes),
    }
}

fn check_heap(coming: usize) -> Result<()> {
    match heap_bytes().unwrap_or(0).saturating_add(coming)
        > limit() + (limit() / 4).max(LEAST_SLACK)
    {
        true => Err(exceeded("what this statement needs")),
        false => Ok(()),
    }
}

/// What is resident and is not a mapped file.
fn heap_bytes() -> Option<usize> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:"))?;
    parse_size(line.trim()).map(|bytes| bytes as usize)
}

/// Has no effect once the limit was asked for.
pub fn set_limit(bytes: usize) {
    LIMIT.get_or_init(|| bytes);
}

pub fn parse_limit(text: &str) -> Result<usize, String> {
    let bytes = match text.parse::<u64>() {
        Ok(megabytes @ ..BARE_MEGABYTES_BELOW) => Some(megabytes << 20),
        _ => parse_size(text),
    };
    match bytes {
        Some(bytes @ SMALLEST_LIMIT..) => Ok(bytes as usize),
        Some(_) => Err(format!("it must be at least {}M", SMALLEST_LIMIT >> 20)),
        None => Err("expected a size, such as 512M or 4G".into()),
    }
}

/// Reads `1024`, `1K`, `1.5MB` or `2GiB`. Each unit is 1,024 of the one before.
pub fn parse_size(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_ascii_uppercase();
    let is_unit = |prefix: &&str| matches!(unit.strip_prefix(prefix), Some("" | "B" | "IB"));
    let power = ["", "K", "M", "G", "T"].iter().position(is_unit)?;
    let bytes = number.trim_end().parse::<f64>().ok()? * (1_u64 << (10 * power)) as f64;
    (0.0..2_f64.powi(63))
        .contains(&bytes)
        .then_some(bytes as u64)
}

/// The least of what the machine, the control group and `ulimit` allow.
fn allowed_bytes() -> u64 {
    let ulimits = [libc::RLIMIT_AS, libc::RLIMIT_DATA, libc::RLIMIT_RSS].map(|resource| {
        let mut limit = libc::rlimit {
            rlim_cur: u64::MAX,
            rlim_max: u64::MAX,
        };
        // SAFETY: the call gets a valid record, and keeps no pointer to it.
        unsafe { libc::getrlimit(resource, &mut limit) };
        limit.rlim_cur
    });
    let limits = ulimits.into_iter().chain(control_group_bytes());
    limits.fold(machine_bytes(), u64::min)
}

#[cold]
pub fn machine_bytes() -> u64 {
    // SAFETY: the call has no preconditions.
    let ask = |name| u64::try_from(unsafe { libc::sysconf(name) }).unwrap_or(u64::MAX);
    ask(libc::_SC_PHYS_PAGES).saturating_mul(ask(libc::_SC_PAGESIZE))
}

/// The lowest limit of our control group and of those above it.
fn control_group_bytes() -> Option<u64> {
    let groups = fs::read_to_string("/proc/self/cgroup").ok()?;
    let limits = groups.lines().filter_map(|line| {
        let (mount, file, group) = match line.split_once(':')?.1.split_once(':')? {
            ("", group) => ("/sys/fs/cgroup", "memory.max", group),
            ("memory", group) => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => return None,
        };
        let limit = |group: &Path| {
            let text = fs::read_to_string(format!("{mount}{}/{file}", group.display()));
            text.ok()?.trim().parse().ok()
        };
        Path::new(group).ancestors().filter_map(limit).min()
    });
    limits.min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_have_many_spellings() {
        for text in ["512", "512M", "512mb", "0.5 GiB", "536870912"] {
            assert_eq!(parse_limit(text), Ok(512 << 20), "{text}");
        }
        for text in ["", "M", "1K", "-1G", "1X", "nan", "99999999T"] {
            assert!(parse_limit(text).is_err(), "{text}");
        }
    }
}
