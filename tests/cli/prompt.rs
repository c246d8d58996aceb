//! The prompt, through a pseudo-terminal.

use rexpect::process::WaitStatus;
use rexpect::session::PtySession;

use crate::sandbox::Sandbox;

struct Terminal(PtySession);

impl Terminal {
    fn open(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        let mut command = sandbox.command(arguments);
        command
            .env("TERM", "xterm")
            .env("NO_COLOR", "1")
            .env("PAGER", "sed 's/^/paged /'")
            .env("VISUAL", "sed -i s/41/42/");
        let mut terminal = Self(rexpect::session::spawn_command(command, Some(120_000)).unwrap());
        terminal.expect("yql> ");
        terminal
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        self.0.send(keys).unwrap();
        self.0.flush().unwrap();
        self
    }

    #[track_caller]
    fn expect(&mut self, text: &str) -> &mut Self {
        self.0.exp_string(text).unwrap();
        self
    }

    /// Types keys, then waits for `text` and for the prompt after it.
    #[track_caller]
    fn answers(&mut self, keys: &str, text: &str) {
        self.press(keys).expect(text).expect("yql> ");
    }

    #[track_caller]
    fn leave(mut self, keys: &str) {
        self.press(keys).0.exp_eof().unwrap();
        let status = self.0.process().wait().unwrap();
        assert!(matches!(status, WaitStatus::Exited(_, 0)), "{status:?}");
    }
}

#[test]
fn statements_span_lines_and_names_outlive_errors() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox, &["--format", "jsonl"]);
    terminal.answers(
        "$n = 40;\rSELECT $n\r+ 2 AS n, ';\r' AS s;\r",
        r#"{"n":42,"s":";\n"}"#,
    );
    terminal.answers("SELEC 1;\r", "<prompt>:1:1");
    terminal.answers("$n = 41 + ;\r", "error");
    terminal.answers("SELECT $n AS n;\r", r#"{"n":40}"#);
    terminal.answers("help\r", "Ctrl-D");
    terminal.leave("exit\r");
}

#[test]
fn history_outlives_the_process() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox, &["--format", "jsonl"]);
    terminal.answers("SELECT\r6 * 7 AS n;\r", r#"{"n":42}"#);
    terminal.leave("QUIT;\r");
    assert!(sandbox.config_dir().join("history").is_file());

    let mut terminal = Terminal::open(&sandbox, &["--format", "jsonl"]);
    terminal.answers("\x10\r", r#"{"n":42}"#);
    terminal.leave("\x04");
}

#[test]
fn ctrl_c_cancels_and_keeps_the_session() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox, &["--format", "jsonl"]);
    let rows = "$t = SELECT * FROM AS_TABLE(ListMap(ListFromRange(0, 2000), ($n) -> (<|n: $n|>)));";
    terminal.answers(&format!("{rows} SELECT 1 AS n;\r"), r#"{"n":1}"#);
    terminal.press("SELECT 'unfinished").expect("unfinished");
    terminal.answers("\x03", "\n");
    for _ in 0..2 {
        let endless = "SELECT 2 AS n; SELECT MAX(a.n + b.n + c.n) \
            FROM $t AS a CROSS JOIN $t AS b CROSS JOIN $t AS c;\r";
        terminal.press(endless).expect(r#"{"n":2}"#);
        terminal.answers("\x03", "cancelled");
    }
    terminal.answers("SELECT COUNT(*) AS n FROM $t;\r", r#"{"n":2000}"#);
    terminal.leave("\x04");
}

#[test]
fn a_table_is_cut_to_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.put("long.csv", format!("n\n{}", "1\n".repeat(500)));
    let mut terminal = Terminal::open(&sandbox, &[]);
    terminal.answers("SELECT n FROM long;\r", "500 rows, 40 shown");
    let wide = (0..12).map(|n| format!("{n} AS c{n}")).collect::<Vec<_>>();
    let keys = format!("SELECT {};\r", wide.join(", "));
    terminal.answers(&keys, "no room for 3 more columns: c9, c10, c11");
    terminal.leave("\x04");
}

#[test]
fn tab_completes_tables_columns_functions_and_names() {
    let sandbox = Sandbox::new();
    sandbox.put("logs/2026-03-01.csv", "visitor,odd name\n7,8\n");
    let mut terminal = Terminal::open(&sandbox, &["--format", "jsonl"]);
    terminal.answers("SELECT * FROM lo\t\t;\r", r#"{"visitor":7,"odd name":8}"#);
    terminal.answers(
        " FROM RANGE(logs) AS l;\x01SELECT l.vis\t, od\t\r",
        r#"{"visitor":7,"odd name":8}"#,
    );
    terminal.answers("$answer = 42; SELECT $ans\t AS n;\r", r#"{"n":42}"#);
    terminal.answers("SELECT String::AsciiToUp\t'a') AS s;\r", r#"{"s":"A"}"#);
    terminal.leave("\x04");
}

#[test]
fn commands_describe_the_tree_and_the_last_result() {
    let sandbox = Sandbox::new();
    sandbox.put("shop/prices.csv", "item;price\ntea;1,5\nrye;3\n");
    sandbox.put(
        sandbox.config_dir().join("init.yql"),
        "$rate = 2;\n.format jsonl\n",
    );
    let script = sandbox.put("first.yql", "$more = $rate + 1;");
    let mut terminal = Terminal::open(&sandbox, &["-i", script.to_str().unwrap()]);
    terminal.answers(".bar\r", "there has been no result yet");
    terminal.answers(".tree\r", "2 rows");
    terminal.answers(".describe shop/prices\r", "the separator is ';'");
    terminal.answers(".names\r", "$more  $rate + 1");
    terminal.answers("help ListMap\r", "-- [2, 4]");
    terminal.answers(".tabels\r", ".tables");
    terminal.answers(
        "SELECT item, price * $more AS cost FROM `shop/prices`;\r",
        r#""cost":9"#,
    );
    terminal.answers(".bar\r", "tea  4.5 ");
    terminal.answers(".line\r", "\n4.5 ");
    terminal.answers(".histogram cost\r", "[4.5, 5.0)  1 ");
    terminal.answers("SELECT SUM(cost) AS total FROM _;\r", r#"{"total":13.5}"#);
    terminal.answers(".timer on\r", "The timer is on");
    terminal.answers("SELECT total FROM _;\r", "1 rows read");
    terminal.leave("\x04");
}

#[test]
fn the_users_editor_and_pager_are_used() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox, &["--format", "jsonl"]);
    terminal
        .press("SELECT 41 AS n;\x18\x05")
        .expect("SELECT 42");
    terminal.answers("\r", r#"{"n":42}"#);
    terminal.answers(".more\r", r#"paged {"n":42}"#);
    terminal.leave("\x04");
}

#[test]
fn an_endless_result_shows_its_first_rows() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox, &[]);
    terminal.press("SELECT number + 700 AS n FROM system.numbers;\r");
    terminal.expect("709").expect(" rows");
    terminal.answers("\x03", "cancelled");
    terminal.leave("\x04");
}
