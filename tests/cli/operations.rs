//! The subcommands that run no script: read, write, merge, sort and those on the tree.

use std::fs;

use crate::sandbox::Sandbox;

const TEXT: &str = "--format '<format=text>yson'";

#[test]
fn a_table_without_a_schema_keeps_its_values() {
    let sandbox = Sandbox::new();
    let rows = "{\"a\"=2;\"b\"=\"x\\xFF\";};\n{\"a\"=2.;\"c\"=[1;{\"d\"=%true;};];};\n{\"a\"=3u;};";
    sandbox
        .pipe(&["write", "//t", "--format=yson"], rows)
        .success();
    sandbox.prints(&format!("yql read //t {TEXT}"), rows);
    sandbox.prints(
        "yql read //t --format json",
        "{\"a\":2,\"b\":\"x\u{ff}\"}\n{\"a\":2.0,\"c\":[1,{\"d\":true}]}\n{\"a\":3}",
    );
    sandbox.prints(
        "echo 'e=5' | yql write '<append=%true>//t' --format dsv; yql read '//t{a,e}[#2:]'",
        "{\"a\":3}\n{\"e\":\"5\"}",
    );
    sandbox.prints(
        "yql sort --src //t --sort-by a; yql read '//t{a}' --format dsv",
        "\na=2\na=3\na=2.",
    );
}

#[test]
fn every_format_reads_back() {
    let sandbox = Sandbox::new();
    sandbox.query("csv", r#"INSERT INTO t SELECT 1u AS a, "é\t=\\\n\xFF" AS b, Date("2020-01-02") AS c, -2.5 AS d, Just(true) AS e"#);
    let expected = sandbox.shell("yql read //t").success();
    for format in [
        "yson",
        "<format=pretty;time_mode=text>yson",
        "json",
        "jsonl",
        "arrow",
        "<enable_type_conversion=%true>dsv",
        "<columns=[e;d;c;b;a];enable_type_conversion=%true>schemaful_dsv",
    ] {
        let copy = format!(
            "yql copy -f //t //u; yql read //t --format '{format}' | yql write //u --format '{format}'; yql read //u"
        );
        sandbox.prints(&copy, expected.trim_end());
    }
    sandbox
        .shell("echo 'a=1' | yql write //t --format dsv")
        .failure(1, "enable_string_to_all_conversion");
    sandbox
        .shell("echo '{\"b\":\"Ж\"}' | yql write //v --format json")
        .failure(1, "above U+00FF");
    sandbox
        .shell("printf 'a=1' | yql write //v --format dsv")
        .failure(1, "cut short");
    sandbox
        .shell("yql read //t --format '<columns=[z]>schemaful_dsv'")
        .failure(1, "`z` has no value");
    sandbox
        .shell("yql read //t --format '<formt=text>yson'")
        .failure(1, "did you mean `format`");
}

#[test]
fn ranges_read_only_their_blocks() {
    let sandbox = Sandbox::new();
    sandbox.numbers("t", 5000);
    sandbox.shell("yql sort --src t --dst s --sort-by k --sort-by n --spec '{job_io={table_writer={block_size=4096}}}'").success();
    let numbers =
        |path: &str| format!("yql read '{path}' --format '<columns=[n]>schemaful_dsv' | xargs");
    sandbox.prints(&numbers("//s[#1:#3,#0,#4999:]"), "7 14 0 4997");
    sandbox.prints(&numbers(r#"//s[("3",10):("3",25)]"#), "10 17 24");
    sandbox.prints(
        &numbers(r#"<ranges=[{lower_limit={key_bound=[">";["6";4985]]}}]>//s"#),
        "4990 4997",
    );
    sandbox.prints(r#"yql read '//s["2"]' | wc -l"#, "714");
    assert!(sandbox.stat("rows_read", &["read", r#"//s[("3",10):("3",25)]"#]) < 500);
    sandbox
        .run(&["read", "//t[a:b]"])
        .failure(1, "only a sorted table");
    sandbox
        .run(&["read", "//s[#1:#2]{n}"])
        .failure(1, "columns come before");
}

#[test]
fn control_records_mark_jumps() {
    let sandbox = Sandbox::new();
    sandbox.numbers("t", 30);
    let read = "yql read --control-attributes='{enable_row_index=true;enable_range_index=%true}' '//t{n}[#10:#12,#20]'";
    let expected = [
        "<\"range_index\"=0;>#;",
        "<\"row_index\"=10;>#;",
        "{\"n\"=10;};",
        "{\"n\"=11;};",
        "<\"range_index\"=1;>#;",
        "<\"row_index\"=20;>#;",
        "{\"n\"=20;};",
    ];
    sandbox.prints(&format!("{read} {TEXT}"), &expected.join("\n"));
    sandbox.prints(
        &format!("{read} | sed -n 2p"),
        r#"{"$attributes":{"row_index":10},"$value":null}"#,
    );
    sandbox
        .shell(&format!("{read} --format dsv"))
        .failure(1, "control records");
}

#[test]
fn a_seed_gives_one_sample_everywhere() {
    let sandbox = Sandbox::new();
    sandbox.numbers("t", 3000);
    let read = "yql read //t --table-reader '{sampling_rate=0.3;sampling_seed=42}'";
    let sample = sandbox.shell(read).success();
    assert!((800..1000).contains(&sample.lines().count()));
    assert_eq!(
        sandbox
            .shell(&format!("RAYON_NUM_THREADS=1 {read}"))
            .success(),
        sample
    );
    assert_eq!(
        sandbox.query(
            "jsonl",
            "SELECT * FROM t TABLESAMPLE BERNOULLI(30) REPEATABLE(42)"
        ),
        sample
    );
    assert_eq!(
        sandbox.query(
            "jsonl",
            "PRAGMA yt.SamplingRate = '0.3'; PRAGMA yt.SamplingSeed = '42'; SELECT * FROM t"
        ),
        sample
    );
}

#[test]
fn the_writer_s_settings_shape_the_chunks() {
    let sandbox = Sandbox::new();
    sandbox.numbers("t", 3000);
    let count = |settings: &str, attribute: &str| -> u64 {
        let merge = format!(
            "yql merge --src t --dst u --spec '{{force_transform=true;job_io={{table_writer={{{settings}}}}}}}'"
        );
        sandbox
            .shell(&format!("{merge}; yql get //u/@{attribute}"))
            .success()
            .trim()
            .parse()
            .unwrap()
    };
    assert_eq!(count("", "chunk_count"), 1);
    assert!(count("desired_chunk_size=1024", "chunk_count") > 20);
    assert!(count("block_size=1024", "block_count") > 20);
    assert_eq!(count("sample_rate=0.001", "sample_count"), 3);
    sandbox
        .shell("yql read t | yql write u --table-writer '{max_row_weight=9}'")
        .failure(1, "row 1 weighs 10 bytes");
    sandbox.refuses(
        "PRAGMA yt.MaxRowWeight = '9'; INSERT INTO v SELECT * FROM t",
        "row 1 weighs",
    );
    for settings in [
        "max_row_weight=200000000",
        "block_size=10",
        "sample_rate=0.5",
        "blocksize=2000",
    ] {
        sandbox
            .run(&["write", "u", "--table-writer", &format!("{{{settings}}}")])
            .failure(1, "table_writer");
    }
}

#[test]
fn replicas_stand_in_for_a_damaged_chunk() {
    let sandbox = Sandbox::new();
    sandbox.put(
        sandbox.config_dir().join("config.toml"),
        "replicas = ['one', 'two']",
    );
    sandbox.numbers("t", 100);
    sandbox.prints("yql get //t/@replication_factor", "2");
    sandbox.prints(
        "yql set //t/@replication_factor 10; yql get //t/@replication_factor",
        "3",
    );
    let mut files = fs::read_dir(sandbox.root.join("t"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    fs::write(
        files
            .find(|file| file.extension().unwrap() == "parquet")
            .unwrap(),
        "damaged",
    )
    .unwrap();
    sandbox.gives("SELECT SUM(n) FROM t", "4950");
    sandbox.prints("yql get //t/@replication_factor", "2");
    sandbox.prints(
        "yql merge --src t --dst t; yql get //t/@replication_factor",
        "3",
    );
}

#[test]
fn merges_keep_or_restore_order() {
    let sandbox = Sandbox::new();
    let write = "echo '{k=1};{k=4}' | yql write '<sorted_by=[k]>a' --format yson; echo '{k=2;x=b};{k=4;x=b}' | yql write '<sorted_by=[k]>b' --format yson";
    sandbox.shell(write).success();
    let merged = |mode| {
        format!(
            "yql merge --mode {mode} --src a b --dst m; yql read m --format dsv | xargs; yql get //m/@sorted"
        )
    };
    sandbox.prints(&merged("auto"), "k=1 k=2 x=b k=4 k=4 x=b\n%true");
    sandbox.prints(&merged("ordered"), "k=1 k=4 k=2 x=b k=4 x=b\n%false");
    sandbox
        .shell("yql merge --mode sorted --src a m --dst n")
        .failure(1, "sorted by the same");
    sandbox
        .shell("echo '{k=3}' | yql write '<append=%true;sorted_by=[k]>a' --format yson")
        .failure(1, "out of order");
}

#[test]
fn a_sort_larger_than_memory_is_stable() {
    let sandbox = Sandbox::new();
    sandbox.numbers("t", 400_000);
    let expected = sandbox.query("jsonl", "SELECT k, n FROM t ORDER BY k DESC");
    let sort = "yql --memory-limit 16M sort --src t --dst s --sort-by '{name=k;sort_order=descending}'; yql read s";
    assert!(sandbox.shell(sort).success() == expected);
    assert!(
        sandbox
            .shell("yql --memory-limit 16M --format jsonl -c 'SELECT k, n FROM t ORDER BY k DESC'")
            .success()
            == expected
    );
}

#[test]
fn nodes_are_made_moved_and_removed() {
    let sandbox = Sandbox::new();
    let create = "yql create table //a/t --attributes '{schema=[{name=n;type=int8;required=%true}];owner={name=x}}'";
    sandbox.shell(create).failure(1, "no folder `a`");
    sandbox
        .shell(&format!(
            "{create} -r; {create} -i; echo '{{\"n\":1}}' | yql write //a/t"
        ))
        .success();
    sandbox.shell(create).failure(1, "already exists");
    sandbox
        .shell("echo '{\"n\":300}' | yql write //a/t")
        .failure(1, "Int8");
    sandbox.put("a/plain.csv", "x\n1\n");
    sandbox.prints("yql set //a/t/@owner/age 5; yql copy //a //b; yql move //b //c; yql get //c/t/@owner --format json", r#"{"name":"x","age":5}"#);
    sandbox.prints(
        "yql list / | xargs; yql list //c | xargs; yql get //c/t/@schema/0/type_v3",
        "a c\nplain t\n\"int8\"",
    );
    sandbox
        .shell("yql move //a //a/inside")
        .failure(1, "inside the other");
    sandbox
        .shell("yql set //a/t/@row_count 7")
        .failure(1, "cannot be changed");
    sandbox.shell("yql remove //c").failure(1, "not empty");
    sandbox.put("a/notes.txt", "");
    sandbox
        .shell("yql remove -r //a")
        .failure(1, "nothing was changed");
    sandbox.prints(
        "yql remove -r //c; yql remove -f //c; yql exists //c; yql exists //a/t",
        "false\ntrue",
    );
}
