//! Maps files into memory, so that one which shrinks meanwhile ends the process with a message.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::sync::Once;

use memmap2::{Mmap, MmapOptions};
use parking_lot::Mutex;

use super::display::escape_controls;

/// By its first address, where each mapping ends and what to say of it. An entry stays until its
/// addresses are used again.
static MAPPED: Mutex<BTreeMap<usize, (usize, String)>> = Mutex::new(BTreeMap::new());

/// Maps the first `length` bytes for reading.
pub fn map(file: &File, length: usize, path: &Path) -> std::io::Result<Mmap> {
    static HANDLER: Once = Once::new();
    HANDLER.call_once(|| {
        // SAFETY: all zeros are a valid action, and the handler has the form that the flag promises.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = on_bus_error as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO;
            libc::sigaction(libc::SIGBUS, &action, std::ptr::null_mut());
        }
    });
    // SAFETY: the mapping is only read, and a read past the file's new end does not return.
    let map = unsafe { MmapOptions::new().len(length).map(file) }?;
    let (start, end) = (map.as_ptr().addr(), map.as_ptr().addr() + length);
    let name = escape_controls(&path.to_string_lossy());
    let message =
        format!("error: {name}: the file shrank or became unreadable while it was being read\n");
    let mut mapped = MAPPED.lock();
    mapped.extract_if(start..end, |_, _| true).for_each(drop);
    mapped.insert(start, (end, message));
    Ok(map)
}

/// Uncommitted writes are left as after any crash, for the next process to clear away.
extern "C" fn on_bus_error(signal: i32, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: the system passes a valid record, and the calls are ones that a handler may make.
    unsafe {
        let address = (*info).si_addr().addr();
        // Whoever holds the lock reads no mapping, so it is another thread and will let go.
        let mapped = loop {
            if let Some(mapped) = MAPPED.try_lock() {
                break mapped;
            }
        };
        if let Some((_, (end, message))) = mapped.range(..=address).next_back()
            && address < *end
        {
            libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
            libc::_exit(1);
        }
        libc::signal(signal, libc::SIG_DFL);
    }
}
