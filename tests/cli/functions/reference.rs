//! Keeps `docs/functions.md` equal to what the registry says. `YQL_REWRITE=1` rewrites it.

use std::fmt::Write;

use yql::functions::{Body, FAMILIES, Function};

use crate::sandbox::{Sandbox, repository};

const INTRODUCTION: &str = "\
# Functions

This page is generated from the declarations in `src/functions` by `YQL_REWRITE=1 cargo test --test cli reference`. The shell has the same list as a table:

```yql
SELECT name, origin, description FROM system.functions WHERE name LIKE 'Url::Get%';
```

- Names ignore case and underscores. [compatibility.md](compatibility.md) lists the differences from YQL on YTsaurus.
- In a list of parameters, `name?` may be left out, `name...` repeats, and `value AS Name` is given by name. Where types are shown, trailing Optional parameters may be left out, and NULL for any other parameter gives NULL.
- An example is what follows `SELECT`, with its result after `--`. Those of aggregate and window functions run over the rows `n` = 1, 2, 2, 5 and `s` = \"a\", \"b\", NULL, \"b\"; `;` separates the rows of a result.
";

#[test]
fn the_reference_is_current() {
    let (path, text) = (repository().join("docs/functions.md"), reference());
    if std::env::var_os("YQL_REWRITE").is_some_and(|value| value == "1") {
        std::fs::write(&path, &text).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap() == text;
    assert!(
        is_current,
        "run `YQL_REWRITE=1 cargo test --test cli reference`"
    );
}

#[test]
fn the_system_table_lists_the_registry() {
    let query = "SELECT name, origin, description FROM system.functions WHERE name == 'LEN'";
    let output = Sandbox::new()
        .run(&["--format", "csv", "-c", query])
        .success();
    let expected = "name,origin,description\nLEN,System,";
    assert!(
        output.starts_with(expected) && output.contains("bytes"),
        "{output}"
    );
}

fn reference() -> String {
    let mut text = INTRODUCTION.to_string();
    for (title, functions) in FAMILIES {
        write!(text, "\n## {title}\n").unwrap();
        text.extend(functions.iter().map(entry));
    }
    text
}

fn entry(function: &Function) -> String {
    let (name, aliases) = function.names.split_first().unwrap();
    let mut text = format!("\n**`{name}({})`**", function.parameters());
    if let Body::Typed(typed) = &function.body {
        write!(text, " → `{}`", (typed.result)()).unwrap();
    }
    if !aliases.is_empty() {
        write!(text, ", also `{}`", aliases.join("`, `")).unwrap();
    }
    write!(text, ".{}\n\n", function.help).unwrap();
    for example in function.examples {
        writeln!(text, "    {}  -- {}", example.query, example.answer).unwrap();
    }
    text
}
