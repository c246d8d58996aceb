//! Makes each step of a commit fail in turn, as a full disk or the death of the process would.

use std::io;
use std::ops::Range;

use parking_lot::Mutex;

use super::*;

/// The steps under `root` whose numbers are in `failing` fail.
struct Fault {
    root: PathBuf,
    failing: Range<usize>,
    steps: usize,
}

static FAULTS: Mutex<Vec<Fault>> = Mutex::new(Vec::new());

pub fn before_step(path: &Path) -> io::Result<()> {
    let mut faults = FAULTS.lock();
    let Some(fault) = faults
        .iter_mut()
        .find(|fault| path.starts_with(&fault.root))
    else {
        return Ok(());
    };
    fault.steps += 1;
    match fault.failing.contains(&(fault.steps - 1)) {
        true => Err(io::Error::from_raw_os_error(libc::ENOSPC)),
        false => Ok(()),
    }
}

impl Sandbox {
    /// Gives the result of `work`, and how many steps it tried.
    fn failing<T>(&self, failing: Range<usize>, work: impl FnOnce() -> T) -> (T, usize) {
        let root = self.tree.root().to_owned();
        FAULTS.lock().push(Fault {
            root,
            failing,
            steps: 0,
        });
        let result = work();
        let mut faults = FAULTS.lock();
        let fault = faults
            .extract_if(.., |fault| fault.root == self.tree.root())
            .next();
        (result, fault.unwrap().steps)
    }

    fn contents(&self) -> Vec<Option<Vec<i64>>> {
        let transaction = self.begin();
        let (snapshot, tables) = (
            transaction.snapshot(),
            ["grown", "replaced", "dropped", "a/b/new", "out.csv"],
        );
        let rows = |table| {
            snapshot
                .exists(&name(table))
                .unwrap()
                .then(|| read(&snapshot, table).unwrap())
        };
        tables.map(rows).into()
    }
}

fn change_everything(transaction: &mut Transaction) -> Result<()> {
    append(transaction, "grown", &[10])?;
    replace(transaction, "replaced", &[20])?;
    remove(transaction, "dropped")?;
    append(transaction, "a/b/new", &[30])?;
    append(transaction, "out.csv", &[40])
}

/// `span` is how many steps fail from the first. A dead process makes none at all.
fn fail_each_step(span: usize) {
    let before = vec![
        Some(vec![1]),
        Some(vec![2]),
        Some(vec![3]),
        None,
        Some(vec![4]),
    ];
    let after = vec![
        Some(vec![1, 10]),
        Some(vec![20]),
        None,
        Some(vec![30]),
        Some(vec![4, 40]),
    ];
    let mut outcomes = Vec::new();
    for first in 0_usize.. {
        let sandbox = Sandbox::with(&[
            ("grown", &[1]),
            ("replaced", &[2]),
            ("dropped", &[3]),
            ("out.csv", &[4]),
        ]);
        let failing = first..first.saturating_add(span);
        let (result, steps) = sandbox.failing(failing, || sandbox.commit(change_everything));
        let expected = if result.is_ok() { &after } else { &before };
        outcomes.push(result.is_ok());

        let files = sandbox.files("");
        let (read_only, _) = sandbox.failing(0..usize::MAX, || sandbox.contents());
        assert_eq!(
            (&read_only, sandbox.files("")),
            (expected, files),
            "step {first}"
        );
        // Recovery is itself cut short, a little later each time.
        for limit in [1, 3, 5] {
            let (seen, _) = sandbox.failing(limit..usize::MAX, || sandbox.contents());
            assert_eq!(&seen, expected, "step {first}, then {limit}");
        }
        assert_eq!(&sandbox.contents(), expected, "step {first}");
        assert_eq!(sandbox.leftovers(), [""; 0], "step {first}");
        assert_eq!(sandbox.files("replaced").len(), 2, "step {first}");
        assert_eq!(
            sandbox.path("dropped").exists(),
            result.is_err(),
            "step {first}"
        );
        sandbox.commit(|t| append(t, "grown", &[5])).unwrap();
        if steps <= first {
            break;
        }
    }
    outcomes.dedup();
    assert_eq!(outcomes, [false, true]);
}

#[test]
fn a_process_that_dies_at_any_step_leaves_all_or_nothing() {
    fail_each_step(usize::MAX);
}

#[test]
fn one_failed_step_leaves_all_or_nothing() {
    fail_each_step(1);
}

#[test]
fn the_first_commit_to_a_tree_is_atomic_too() {
    for first in 0.. {
        let sandbox = Sandbox::new();
        let script = |t: &mut Transaction| append(t, "a", &[1]).and_then(|()| append(t, "b", &[2]));
        let (result, steps) = sandbox.failing(first..usize::MAX, || sandbox.commit(script));
        assert_eq!(
            [sandbox.read("a").is_ok(), sandbox.read("b").is_ok()],
            [result.is_ok(); 2]
        );
        sandbox.commit(script).unwrap();
        if steps <= first {
            break;
        }
    }
}
