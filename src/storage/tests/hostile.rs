//! Trees that are damaged, too new, or made to mislead.

use serde_json::json;

use super::*;

/// Reads a table after changing its manifest.
fn read_with(change: impl FnOnce(&mut serde_json::Value)) -> Result<Vec<i64>> {
    let sandbox = Sandbox::with(&[("t", &[1])]);
    let path = sandbox.path("t/_yql_table.json");
    let mut manifest = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    change(&mut manifest);
    fs::write(path, manifest.to_string()).unwrap();
    sandbox.read("t")
}

#[test]
fn a_bad_manifest_is_refused() {
    for (pointer, value, message) in [
        ("/version", json!(2), "version 2 is newer than 1"),
        ("/chunks", json!(7), "damaged"),
        (
            "/chunks/0/file",
            json!("../other.parquet"),
            "not a Parquet file in the table's folder",
        ),
        (
            "/chunks/0/file",
            json!("/other.parquet"),
            "not a Parquet file in the table's folder",
        ),
        ("/chunks/0/file", json!("other.parquet"), "other.parquet"),
        ("/chunks/0/rows", json!(2), "damaged"),
        ("/chunks/0/row_groups", json!(u64::MAX), "damaged"),
        ("/chunks/0/row_groups", json!(0), "damaged"),
        ("/columns", json!([]), "at least one column"),
        ("/columns/0/name", json!("m"), "lacks the column `m`"),
        ("/columns/0/type", json!({"List": "Utf8"}), "damaged"),
        (
            "/columns/0/type",
            json!({"Decimal": {"precision": 200, "scale": 0}}),
            "cannot hold",
        ),
    ] {
        assert_fails(
            read_with(|manifest| *manifest.pointer_mut(pointer).unwrap() = value),
            message,
        );
    }
}

#[test]
fn any_damage_to_a_chunk_is_found_or_harmless() {
    let sandbox = Sandbox::with(&[("t", &[1, 2, 3])]);
    let chunk = sandbox.files("t").remove(1);
    let intact = fs::read(sandbox.path(&chunk)).unwrap();
    for at in 0..intact.len() {
        let mut bytes = intact.clone();
        bytes[at] ^= 1;
        fs::write(sandbox.path(&chunk), bytes).unwrap();
        match sandbox.read("t") {
            Ok(rows) => assert_eq!(rows, [1, 2, 3]),
            Err(error) => assert!(error.message().contains(&chunk), "{error}"),
        }
    }
}

#[test]
fn a_journal_cannot_touch_what_is_not_a_table_in_its_tree() {
    let outside = |sandbox: &Sandbox| sandbox.path("../secret.csv");
    let removal = |path: &str| json!({"path": path, "change": "remove", "retired": "r.csv"});
    for step in [
        removal("../secret.csv"),
        removal("OUTSIDE"),
        removal("up/secret.csv"),
        removal("notes.txt"),
        json!({"path": "t.csv", "change": "put", "staged": "../../../../secret.csv", "retired": null}),
        json!({"path": "../secret.csv", "change": "put", "staged": "s.csv", "retired": null}),
        json!({"path": "notes.txt", "change": "put", "staged": "s.csv", "retired": null}),
    ] {
        let sandbox = Sandbox::with(&[("t", &[1])]);
        let kept = [outside(&sandbox), sandbox.path("notes.txt")];
        kept.iter()
            .for_each(|path| fs::write(path, "kept").unwrap());
        std::os::unix::fs::symlink(sandbox.path(".."), sandbox.path("up")).unwrap();
        let commit = sandbox.path(".yql/commits/2");
        let journal = json!({"version": 1, "steps": [step]}).to_string();
        let journal = journal.replace("OUTSIDE", outside(&sandbox).to_str().unwrap());
        fs::create_dir(&commit).unwrap();
        for (file, text) in [
            ("journal.json", &*journal),
            ("pending", ""),
            ("s.csv", "planted"),
        ] {
            fs::write(commit.join(file), text).unwrap();
        }
        assert!(
            sandbox.commit(|t| append(t, "t", &[2])).is_err(),
            "{journal}"
        );
        kept.iter()
            .for_each(|path| assert_eq!(fs::read_to_string(path).unwrap(), "kept", "{journal}"));
    }
}

#[test]
fn tidying_follows_no_link() {
    let sandbox = Sandbox::with(&[("t", &[1])]);
    fs::create_dir_all(sandbox.path("../elsewhere/folder")).unwrap();
    fs::remove_dir(sandbox.path(".yql/staging")).unwrap();
    std::os::unix::fs::symlink(sandbox.path("../elsewhere"), sandbox.path(".yql/staging")).unwrap();
    assert_eq!(sandbox.read("t").unwrap(), [1]);
    assert_fails(sandbox.commit(|t| append(t, "t", &[2])), "staging");
    assert_eq!(sandbox.files("../elsewhere"), ["../elsewhere/folder"]);
}
