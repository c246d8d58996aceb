//! Delimited files as people have them, clean and broken.

use std::io::Write;

use proptest::prelude::*;

use super::*;
use crate::formats::Inference;
use crate::formats::text::testing::{TestFile, render, seeded};
use crate::syntax;
use crate::types::Member;

fn file(extension: &str, content: impl AsRef<[u8]>) -> TestFile {
    let open = |sizes, path: &_, options: &_| open_in(sizes, path, Separator::Comma, options);
    TestFile::new(open, extension, content)
}

fn read(content: impl AsRef<[u8]>) -> String {
    file(".csv", content).read()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

const CLEAN: &str = "item,price,day\nrope,12.5,2026-01-31\nnäil,,2026-02-01\n";
const TABLE: &str = "item: String? | price: Double? | day: Date?
rope | 12.5 | 2026-01-31
näil | NULL | 2026-02-01";

#[test]
fn other_spellings_read_like_the_clean_file() {
    let decimal_commas = |separator| CLEAN.replace(',', separator).replace('.', ",");
    let quoted = CLEAN.lines().map(|line| line.replace(',', "\",\""));
    let spellings = [
        CLEAN.into(),
        CLEAN.trim_end().into(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\n\n  \r\n"),
        CLEAN.replace(',', ", "),
        CLEAN.replace(',', "|"),
        decimal_commas(";"),
        decimal_commas("\t"),
        format!("\u{feff}\n{CLEAN}"),
        format!("sep=;\r\n{}", decimal_commas(";")),
        format!("Prices, net\n\n{}", decimal_commas(";")),
        format!("Prices,,\n,,\n{CLEAN},,\n,,\n"),
        format!("# one\n# two\n{CLEAN}"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace("31\n", "31,\n").replace("01\n", "01,\n"),
        CLEAN.replace("12.5", "\"12,5\""),
        CLEAN
            .replace("2026-01-31", "31/01/2026")
            .replace("2026-02-01", "01/02/2026"),
        CLEAN
            .replace("2026-01-31", "1/31/2026")
            .replace("2026-02-01", "2/1/2026"),
        CLEAN
            .replace("2026-01-31", "31.01.2026")
            .replace("2026-02-01", "1 Feb 2026"),
        quoted.map(|line| format!("\"{line}\"\r\n")).collect(),
    ];
    for spelling in spellings {
        assert_eq!(read(&spelling), TABLE, "{spelling:?}");
    }
}

#[test]
fn compressed_and_utf16_files_read_like_the_clean_file() {
    let marked = format!("\u{feff}{CLEAN}");
    let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
    let files: [(_, Vec<u8>); 4] = [
        (".csv", utf16(u16::to_le_bytes)),
        (".csv", utf16(u16::to_be_bytes)),
        (".gz", [gzip(&CLEAN[..20]), gzip(&CLEAN[20..])].concat()),
        (".zst", zstd::encode_all(CLEAN.as_bytes(), 0).unwrap()),
    ];
    for (extension, content) in files {
        assert_eq!(file(extension, content).read(), TABLE, "{extension}");
    }
    let cut_short = file(".gz", &gzip(CLEAN)[..30]).read();
    assert!(cut_short.starts_with("cannot decompress"), "{cut_short}");
}

#[test]
fn quotes_only_count_at_the_start_of_a_cell() {
    let text = "a,b\n3\" wide,\"x,\"\"y\"\"\nz\"\n\"Hi\" there,\"\"\n5\",\n";
    let rows = "3\" wide | x,\"y\"\nz\n\"Hi\" there | \n5\" | NULL";
    assert_eq!(read(text), format!("a: String? | b: String?\n{rows}"));
}

#[test]
fn odd_headers_and_empty_files_lose_nothing() {
    let cases = [
        ("", ""),
        ("\n\n", ""),
        ("a,b", "a: Null | b: Null"),
        (
            "a,,a,a_1\n",
            "a: Null | column1: Null | a_2: Null | a_1: Null",
        ),
        ("n\n1\n\n2\n", "n: Int64?\n1\nNULL\n2"),
        (
            "n,m\n1,\"\"\n\"\",\n",
            "n: String? | m: String?\n1 | \n | NULL",
        ),
        ("a\tb\n1,234\t1\n", "a: String? | b: Int64?\n1,234 | 1"),
        (
            "a, b, c\nx, y, \n",
            "a: String? | b: String? | c: Null\nx | y | NULL",
        ),
        (
            "a,\n1,\n2,x\n",
            "a: Int64? | column1: String?\n1 | NULL\n2 | x",
        ),
        ("a,b\n,\n1,2\n", "a: Int64? | b: Int64?\nNULL | NULL\n1 | 2"),
        ("tags\na;b\nc;d\n", "tags: String?\na;b\nc;d"),
        (
            ",n\nx,y\n1,2\n",
            "column0: String? | n: String?\nx | y\n1 | 2",
        ),
        ("a;b\n1.000;1.5\n", "a: String? | b: Double?\n1.000 | 1.5"),
        ("a;b, c\n1;2,5\n", "a: Int64? | b, c: Double?\n1 | 2.5"),
    ];
    for (text, table) in cases {
        assert_eq!(read(text), table, "{text:?}");
    }
}

#[test]
fn a_fault_names_its_line_and_cause() {
    let unclosed = "a cell starts with a quote that is not closed";
    let cases: [(&[u8], _, _); 7] = [
        (
            b"a,b\n\"1\n\",2\n3\n",
            4,
            "the row has 1 cell, but the header has 2",
        ),
        (
            b"a,b\n1,2\n\n1,2,3",
            4,
            "the row has 3 cells, but the header has 2",
        ),
        (b"a,b\n1,2\n3,\"x\n4,5\n", 3, unclosed),
        (b"a,b\n1,\"x\n2,y\n3,\"z\"\n", 2, unclosed),
        (b"\"a,b\n1,2\n", 1, unclosed),
        (
            b"a,b\n1,x\n2,caf\xe9\n",
            3,
            "the text is not in the UTF-8 encoding",
        ),
        (b"a\0,\0b\0\n\0", 1, "the text is not in the UTF-8 encoding"),
    ];
    for (text, line, cause) in cases {
        assert_eq!(read(text), format!("line {line}: {cause}"));
    }
}

#[test]
fn a_hint_settles_what_is_refused() {
    let cases: [(&[u8], _, _, _); 9] = [
        (
            b"a,b\nx,01/02/2026\n",
            "ambiguous",
            ("date_order", "mdy"),
            "x | 2026-01-02",
        ),
        (
            b"a,b\n1,\xe4\n",
            "encoding",
            ("encoding", "windows-1251"),
            "1 | д",
        ),
        (
            b"a,b\n1,x\n2\n3,y,z\n",
            "1 cell",
            ("ragged", "fill"),
            "1 | x\n2 | NULL\n3 | y,z",
        ),
        (
            b"a,b\n1,x\n2\n3,y,z\n",
            "1 cell",
            ("ragged", "skip"),
            "1 | x",
        ),
        (
            b"a,b\n1,x\n2,y\n(2 rows)\n\n",
            "1 cell",
            ("skip_footer", "1"),
            "1 | x\n2 | y",
        ),
        (
            b"a,b\n1,\"x\n2,y\n",
            "not closed",
            ("quote", "none"),
            "1 | \"x\n2 | y",
        ),
        (b"a,b\n1,'x,''\"'\n", "3 cells", ("quote", "'"), "1 | x,'\""),
        (
            br#"a,b
1,"\"x\" \\""#,
            "backslash",
            ("escape", "backslash"),
            r#"1 | "x" \"#,
        ),
        (b"a\n1,5\n2\n", "2 cells", ("separator", ";"), "1.5\n2"),
    ];
    for (text, cause, (hint, value), rows) in cases {
        let mut file = file(".csv", text);
        assert!(file.read().contains(cause), "{}", file.read());
        file.hints.set(hint, &[value.into()]).unwrap();
        assert_eq!(file.read().split_once('\n').unwrap().1, rows);
    }
}

#[test]
fn a_fault_in_an_unusual_dialect_keeps_its_line() {
    let mut file = file(".csv", "a,b\nNA,1\n\nNA,NA\n1\n");
    file.hints.nulls = vec!["NA".into()];
    assert_eq!(
        file.read(),
        "line 5: the row has 1 cell, but the header has 2"
    );
}

#[test]
fn declared_types_replace_inferred_ones() {
    let mut file = file(".csv", "n,s,t,l\n007,1,2026-01-31 10:00,\"[1,2]\"\n,2,0,\n");
    file.declared = vec![
        Member::new("n", Type::Uint8.optional()),
        Member::new("s", Type::Utf8),
        Member::new("t", Type::Datetime),
        Member::new("l", Type::list(Type::Int8).optional()),
    ];
    let table = "n: Uint8? | s: Utf8 | t: Datetime | l: List<Int8>?
7 | 1 | 2026-01-31T10:00:00Z | [1, 2]
NULL | 2 | 1970-01-01T00:00:00Z | NULL";
    assert_eq!(file.read(), table);
    file.declared = vec![Member::new("n", Type::Int32)];
    let error = "line 3: column `n` has no value, but its type is Int32";
    assert_eq!(file.read(), error);
}

#[test]
fn a_guess_is_confirmed_column_by_column() {
    let file = file(".csv", format!("a,b\n{}1,2.5\n", "1,2\n".repeat(50)));
    let sizes = Sizes {
        sample: 20,
        piece: 16,
    };
    let table = file.open(sizes, Inference::Sample).unwrap();
    assert!(table.is_guessed());
    assert_eq!(table.clone().scan(&[]).unwrap().size_hint(), (13, Some(13)));
    assert_eq!(
        table.confirm(&[1]).unwrap_err().kind(),
        syntax::Kind::WrongGuess
    );
    render(table.clone(), &[0]).unwrap();

    // Only what the scan has not verified needs the file again.
    std::fs::write(&file.file, "a,b\n").unwrap();
    table.confirm(&[0]).unwrap();
    assert!(
        table
            .confirm(&[1])
            .unwrap_err()
            .message()
            .contains("changed")
    );
}

#[test]
fn a_long_compressed_file_streams() {
    let text = format!(
        "n,note\n{}",
        "1,\"two\nlines, and then some\"\n".repeat(10_000)
    );
    let sizes = Sizes {
        piece: 50_000,
        ..Sizes::USUAL
    };
    let file = file(".gz", gzip(&text));
    let table = file.open(sizes, Inference::Sample).unwrap();
    let jobs = table.scan(&[0]).unwrap();
    assert_eq!(jobs.size_hint(), (0, None));
    let rows: Vec<_> = jobs.map(|job| job.unwrap()().unwrap().rows()).collect();
    assert_eq!((rows.len(), rows.iter().sum()), (6, 10_000));
}

fn cell() -> impl Strategy<Value = String> {
    prop_oneof![
        20 => "(|[0-9]|-1|2\\.5|18446744073709551615|true|2026-01-31|1900-01-01 10:00)",
        2 => "\"([a1,\n\r]|\"\"){0,40}\"",
        1 => "[a ]\"{0,2}",
    ]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_piece_size_and_inference_give_the_same_table(
        rows in prop::collection::vec([cell(), cell()], 0..8),
        sample in 0_usize..60,
        piece in 1_usize..100,
    ) {
        let lines: Vec<_> = rows.iter().map(|row| row.join(",")).collect();
        prop_assume!(lines.last().is_none_or(|last| last != ","));
        let file = file(".csv", format!("a,b\n{}", lines.join("\n")));
        let table = file.open(Sizes::USUAL, Inference::Full).unwrap();
        prop_assert_eq!(table.estimated_rows(), rows.len() as u64);
        prop_assert_eq!(file.read_in(Sizes { sample, piece }, Inference::Sample), file.read());
    }

    #[test]
    fn any_dialect_reads_back(
        rows in prop::collection::vec((any::<i32>(), r#"x[a,;|\t"'\\\né ]{0,8}x"#), 1..6),
        separator in "[,;|\t]",
        line_break in "\n|\r\n",
        above in "|\u{feff}|Report\n\n",
        (quote, escape) in ("[\"']", "doubled|backslash"),
    ) {
        let quoted = |text: &str| match &*escape {
            "doubled" => text.replace(&quote, &quote.repeat(2)),
            _ => text.replace('\\', r"\\").replace(&quote, &format!("\\{quote}")),
        };
        let line = |(n, s): &(i32, String)| format!("{n}{separator}{quote}{}{quote}{line_break}", quoted(s));
        let body = String::from_iter(rows.iter().map(line));
        let mut file = file(".csv", format!("{above}n{separator}s{line_break}{body}"));
        file.hints.set("quote", std::slice::from_ref(&quote)).unwrap();
        file.hints.set("escape", std::slice::from_ref(&escape)).unwrap();
        let expected = String::from_iter(rows.iter().map(|(n, s)| format!("\n{n} | {s}")));
        prop_assert_eq!(file.read(), format!("n: Int64? | s: String?{expected}"));
    }

    #[test]
    fn no_start_and_no_hint_breaks_the_reader(
        text in r#"([1a,;"'\\\n\r #.]|,,|1/2/2026|13/1/2026|1,234){0,30}"#,
        (hint, value) in prop::sample::select(&[
            ("escape", "doubled"), ("escape", "backslash"), ("quote", "none"), ("ragged", "fill"), ("header", "false"),
            ("skip_rows", "1"), ("skip_footer", "1"), ("nulls", "a"), ("blank_rows", "skip"),
        ][..]),
    ) {
        let mut file = file(".csv", text);
        file.hints.set(hint, &[value.into()]).unwrap();
        let sizes = Sizes { sample: 8, piece: 8 };
        prop_assert_eq!(file.read_in(sizes, Inference::Sample), file.read_in(Sizes::USUAL, Inference::Full));
    }

    #[test]
    fn any_text_gives_the_same_table_or_fault(body in "[1a,\"\n\r ]{0,150}") {
        let found = read(format!("a,b\n{body}1"));
        prop_assert!(found.starts_with("a: ") || found.starts_with("line "));
    }
}
