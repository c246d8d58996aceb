//! What one transaction sees and leaves.

use super::*;
use crate::storage::{EntryKind, IfExists};

#[test]
fn writes_show_after_a_barrier_and_land_at_the_commit() {
    for table in [
        "t",
        "t.parquet",
        "t.arrow",
        "t.csv",
        "t.tsv.gz",
        "t.json",
        "t.jsonl.zst",
        "t.yson",
    ] {
        let sandbox = Sandbox::with(&[(table, &[1])]);
        let mut transaction = sandbox.begin();
        append(&mut transaction, "t", &[2]).unwrap();
        append(&mut transaction, "t", &[3]).unwrap();
        let earlier = transaction.snapshot();
        transaction.barrier().unwrap();
        assert_eq!(
            read(&transaction.snapshot(), "t").unwrap(),
            [1, 2, 3],
            "{table}"
        );
        assert_eq!(read(&earlier, "t").unwrap(), [1]);
        append(&mut transaction, "t", &[4]).unwrap();
        assert_eq!(sandbox.read("t").unwrap(), [1]);
        transaction.commit().unwrap();
        assert_eq!(sandbox.read(table).unwrap(), [1, 2, 3, 4], "{table}");
        sandbox.commit(|t| replace(t, "t", &[5])).unwrap();
        assert_eq!(sandbox.read(table).unwrap(), [5], "{table}");
        sandbox.commit(|t| remove(t, "t")).unwrap();
        assert!(
            sandbox
                .files("")
                .iter()
                .all(|file| file.starts_with(".yql"))
        );
        assert_eq!(sandbox.leftovers(), [""; 0]);
    }
}

#[test]
fn large_writes_keep_their_order_and_roll_back_whole() {
    let many: Vec<_> = (0..1_100_000).collect();
    for table in ["t", "t.parquet"] {
        let sandbox = Sandbox::new();
        let script = |t: &mut Transaction| {
            [&many[..], &[-1]]
                .iter()
                .try_for_each(|rows| append(t, table, rows))
        };
        script(&mut sandbox.begin()).unwrap();
        assert_eq!(sandbox.leftovers(), [""; 0]);
        assert_fails(sandbox.read("t"), "no such table");
        sandbox.commit(script).unwrap();
        assert!(sandbox.read("t").unwrap() == [&many[..], &[-1]].concat());
    }
}

#[test]
fn an_append_leaves_earlier_chunks_alone() {
    let sandbox = Sandbox::with(&[("t", &[1])]);
    let before = sandbox.files("t");
    sandbox.commit(|t| append(t, "t", &[2])).unwrap();
    assert_eq!(sandbox.files("t")[..2], before);
    assert_eq!(sandbox.files("t").len(), 3);
}

#[test]
fn reading_leaves_nothing_behind() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("t.csv"), "n\n1\n").unwrap();
    sandbox
        .commit(|t| read(&t.snapshot(), "t").map(drop))
        .unwrap();
    assert_eq!(sandbox.files(""), ["t.csv"]);
}

#[test]
fn a_copied_folder_is_a_table() {
    let sandbox = Sandbox::with(&[("t", &[1])]);
    let other = Sandbox::new();
    fs::create_dir(other.path("t")).unwrap();
    for file in sandbox.files("t") {
        fs::copy(sandbox.path(&file), other.path(&file)).unwrap();
    }
    other.commit(|t| append(t, "t", &[2])).unwrap();
    assert_eq!(other.read("t").unwrap(), [1, 2]);
}

#[test]
fn listings_show_the_transactions_own_changes() {
    let sandbox = Sandbox::with(&[("d/a", &[1]), ("d/b.csv", &[1]), ("d/c", &[1])]);
    fs::write(sandbox.path("d/notes.txt"), "").unwrap();
    let mut transaction = sandbox.begin();
    remove(&mut transaction, "d/c").unwrap();
    append(&mut transaction, "d/e/f", &[1]).unwrap();
    append(&mut transaction, "d/a", &[2]).unwrap();
    transaction.barrier().unwrap();
    let snapshot = transaction.snapshot();
    let entries = snapshot.list(&name("d")).unwrap();
    let entries: Vec<_> = entries
        .iter()
        .map(|entry| (&*entry.name, entry.kind))
        .collect();
    use EntryKind::*;
    assert_eq!(
        entries,
        [
            ("a", Table),
            ("b", Table),
            ("e", Folder),
            ("notes.txt", File)
        ]
    );
    let rows = |table| {
        snapshot
            .attributes(&name(table), Table)
            .unwrap()
            .row_count()
            .unwrap()
    };
    assert_eq!([rows("d/a"), rows("d/b")], [Some(2), Some(1)]);
}

#[test]
fn impossible_changes_are_refused() {
    let sandbox = Sandbox::with(&[("d/t", &[1]), ("two.csv", &[1]), ("two.jsonl", &[1])]);
    std::os::unix::fs::symlink(sandbox.path(".."), sandbox.path("up")).unwrap();
    for (table, message) in [
        ("d", "it is a folder"),
        ("d/t/u", "inside the table"),
        ("two", "could be"),
        ("../t", "outside the root"),
        ("up/t", "outside the root"),
        (".yql/t", "reserved"),
    ] {
        assert_fails(sandbox.commit(|t| append(t, table, &[1])), message);
    }
    let columns = [Member::new("r", Type::Resource("r".into()))];
    let create = |table| {
        sandbox.commit(|t| {
            t.create_table(&name(table), &columns, IfExists::Fail)
                .map(drop)
        })
    };
    assert_fails(create("d/t"), "already exists");
    assert_fails(create("r"), "cannot hold");
    let mut transaction = sandbox.begin();
    append(&mut transaction, "d/t", &[2]).unwrap();
    assert_fails(remove(&mut transaction, "d/t"), "no COMMIT between");
}
