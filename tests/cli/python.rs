//! Python functions.

use crate::sandbox::{Outcome, Sandbox};

#[test]
fn every_kind_of_value_makes_the_round_trip() {
    let sandbox = Sandbox::new();
    let value = r#"<|a: -1t, b: 18446744073709551615ul, c: 1.5f, d: "\xFF", e: "é"u, f: [Just(1), NULL], g: {"k": (true, 2.5)}, h: {1, 2},
        i: Date("2020-01-02"), j: TzDatetime("2020-01-02T03:04:05,Europe/Oslo"), k: Decimal("-1.25", 5, 2), l: Json("[1]"), m: Yson("{a=1}"),
        n: Variant("x", "two", Variant<one:Int32, two:String>), o: Uuid("f9d5cc3f-f1dc-4d9c-b97e-766e57ca4ccb"), p: Interval("-PT1S"), q: Void()|>"#;
    let echoed = format!(
        "$v = {value}; SELECT Python3::f(CallableType(0, TypeOf($v), TypeOf($v)), 'f = lambda x: x')($v) AS v"
    );
    assert_eq!(
        sandbox.query("yql-json", &echoed),
        sandbox.query("yql-json", &format!("SELECT {value} AS v"))
    );
}

#[test]
fn the_type_can_come_from_the_source() {
    let sandbox = Sandbox::new();
    let source = r#"$s = @@
from yql.typing import *
def annotated(x: Optional[Int32], y: Struct['a':Int32], z: slice("z", Optional[Int32]) = None) -> List[Utf8]:
    print("noise")
    return [repr(x), str(y.a), repr(z)]
def documented(x):
    """
    (String)->String

    Shouts.
    """
    return x.upper()
@@;"#;
    sandbox.gives(&format!("{source} SELECT ListConcat(Python3::annotated($s)(NULL, <|a: 2|>, 3 AS z), ' '), Python::documented($s)('a')"), "None 2 3,A");
}

#[test]
fn it_serves_process_reduce_and_udaf() {
    let sandbox = Sandbox::new();
    sandbox.numbers("t", 150_000);
    let source = "$s = @@
import threading
def evens(rows):
    yield from ({'n': row.n} for row in rows if row.n % 2 == 0)
def total(key, numbers):
    return {'k': key, 'sum': sum(numbers)}
def create(item): return [threading.Lock(), item]
def add(state, item): state[1] += item; return state
def merge(a, b): return add(a, b[1])
def save(state): return state[1]
@@;
$state = Resource<'Python3'>;
$create = Python3::create(Callable<(Int64)->$state>, $s);
$save = Python3::save(Callable<($state)->Int64>, $s);";
    let evens = "PROCESS (SELECT n FROM t) USING $f(TableRows())";
    sandbox.gives(&format!("{source} $f = Python3::evens(Callable<(Stream<Struct<n:Int64>>)->Stream<Struct<n:Int64>>>, $s); SELECT COUNT(*) FROM ({evens})"), "75000");
    let total = "$f = Python3::total(Callable<(String?, Stream<Int64>)->Struct<k:String?, sum:Int64>>, $s); SELECT SUM(sum) FROM (REDUCE t ON k USING $f(n))";
    sandbox.gives(&format!("{source} {total}"), "11249925000");
    let udaf = "SELECT UDAF(n, $create, Python3::add(Callable<($state, Int64)->$state>, $s), Python3::merge(Callable<($state, $state)->$state>, $s), $save, $save, $create) FROM t";
    sandbox.gives(&format!("{source} {udaf}"), "11249925000");
}

#[test]
fn failures_name_the_function_and_the_place() {
    let sandbox = Sandbox::new();
    let call = |body: &str| {
        sandbox.run(&["-c", &format!("SELECT Python3::f(Callable<(Int32)->Uint8>, @@\nimport os\ndef f(x):\n    {body}\n@@)(0)")])
    };
    let outcome = call("return 1 // x");
    outcome.failure(1, "the Python function `f`: ZeroDivisionError");
    outcome.failure(1, "return 1 // x");
    call("return 300").failure(1, "expected Uint8, found 300");
    call("return None").failure(1, "expected Uint8, found None");
    call("os._exit(7)").failure(1, "status 7");
    call("return (").failure(1, "SyntaxError");
}

#[test]
fn the_working_directory_is_not_imported_from_and_python_is_optional() {
    let sandbox = Sandbox::new();
    sandbox.put("json.py", "raise SystemExit('imported')");
    let script = "SELECT Python3::f(Callable<()->Int32>, 'f = lambda: 1')()";
    Outcome::of(
        sandbox.command(&["-c", script]).current_dir(&sandbox.root),
        b"",
    )
    .success();
    Outcome::of(sandbox.command(&["-c", script]).env("PATH", ""), b"").failure(1, "need `python3`");
}
