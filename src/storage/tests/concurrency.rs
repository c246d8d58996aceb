//! Transactions that overlap.

use super::*;

#[test]
fn a_reader_keeps_the_state_that_it_began_with() {
    for table in ["t", "t.parquet", "t.csv"] {
        let sandbox = Sandbox::with(&[(table, &[1]), ("gone", &[2])]);
        let (reader, opened_early) = (sandbox.begin(), sandbox.begin());
        opened_early.snapshot().open(&name("t"), &EXACTLY).unwrap();
        sandbox.commit(|t| replace(t, "t", &[3])).unwrap();
        sandbox
            .commit(|t| remove(t, "gone").and_then(|()| append(t, "new", &[4])))
            .unwrap();
        sandbox.commit(|t| remove(t, "t")).unwrap();
        for snapshot in [reader.snapshot(), opened_early.snapshot()] {
            assert_eq!(read(&snapshot, "t").unwrap(), [1]);
            assert_eq!(read(&snapshot, "gone").unwrap(), [2]);
            assert_fails(read(&snapshot, "new"), "no such table");
        }
        drop((reader, opened_early));
        assert_eq!(sandbox.leftovers(), [""; 0]);
    }
}

#[test]
fn concurrent_appends_all_land_and_readers_see_whole_commits() {
    let sandbox = Sandbox::new();
    let tables = ["t", "d/u.csv", "d/v.parquet"];
    std::thread::scope(|scope| {
        for worker in 0..4 {
            let sandbox = &sandbox;
            scope.spawn(move || {
                for number in worker * 8..(worker + 1) * 8 {
                    let script = |t: &mut Transaction| {
                        tables
                            .iter()
                            .try_for_each(|table| append(t, table, &[number]))
                    };
                    sandbox.commit(script).unwrap();
                    let reader = sandbox.begin();
                    let [t, u, v] = tables.map(|table| read(&reader.snapshot(), table).unwrap());
                    assert!(t == u && u == v && t.contains(&number));
                }
            });
        }
    });
    let mut rows = sandbox.read("t").unwrap();
    rows.sort_unstable();
    assert_eq!(rows, Vec::from_iter(0..32));
    assert_eq!(sandbox.leftovers(), [""; 0]);
}

#[test]
fn a_script_whose_input_changed_fails_with_a_conflict() {
    type Script = fn(&mut Transaction) -> Result<()>;
    let (grow, rewrite, drop): (Script, Script, Script) = (
        |t| append(t, "jobs", &[2]),
        |t| replace(t, "jobs", &[2]),
        |t| remove(t, "jobs"),
    );
    let keep: Script = |_| Ok(());
    for (ours, theirs, conflict) in [
        (keep, grow, None),
        (grow, grow, None),
        (keep, rewrite, Some("was rewritten")),
        (keep, drop, Some("was dropped")),
        (drop, drop, Some("was dropped")),
        (drop, grow, Some("was appended to")),
        (rewrite, grow, Some("was appended to")),
    ] {
        let sandbox = Sandbox::with(&[("jobs", &[1])]);
        let mut worker = sandbox.begin();
        let job = read(&worker.snapshot(), "jobs").unwrap();
        append(&mut worker, "done", &job)
            .and_then(|()| ours(&mut worker))
            .unwrap();
        sandbox.commit(theirs).unwrap();
        match conflict {
            Some(message) => assert_fails(worker.commit(), message),
            None => assert!(worker.commit().unwrap().is_none()),
        }
        assert_eq!(sandbox.read("done").is_ok(), conflict.is_none());
    }
}

#[test]
fn a_counter_that_many_raise_loses_no_step() {
    let sandbox = Sandbox::with(&[("counter", &[0])]);
    let raise =
        |t: &mut Transaction| replace(t, "counter", &[read(&t.snapshot(), "counter")?[0] + 1]);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for _ in 0..8 {
                    while let Err(error) = sandbox.commit(raise) {
                        assert!(error.message().starts_with("conflict"), "{error}");
                    }
                }
            });
        }
    });
    assert_eq!(sandbox.read("counter").unwrap(), [32]);
}

#[test]
fn a_nested_root_shares_the_store_above_it() {
    let sandbox = Sandbox::with(&[("d/t", &[1])]);
    let reader = sandbox.begin();
    let mut inner = Tree::new(&sandbox.path("d")).unwrap().begin().unwrap();
    replace(&mut inner, "t", &[2]).unwrap();
    inner.commit().unwrap();
    assert!(!sandbox.path("d/.yql").exists());
    assert_eq!(read(&reader.snapshot(), "d/t").unwrap(), [1]);
}
