"""Aggregates that users write as lambdas, and functions that they write as programs."""

import subprocess
from pathlib import Path

from harness.engines import ChDb, DuckDb, Yql, connect_duckdb
from harness.suite import Case, Suite

VALUES = """
    SELECT
        i % 1 AS one,
        (hash(i * 4) % 1000)::BIGINT AS thousand,
        (hash(i * 4 + 1) % 1000000)::BIGINT AS million,
        hash(i * 4 + 2) % 100000 / 100 AS x,
        md5(i::VARCHAR) || 'text' AS text
    FROM range(10000000) AS numbers(i)
"""

WELFORD = """
    $create = ($x) -> ((1.0, $x, 0.0));
    $add = ($s, $x) -> {
        $n = $s.0 + 1.0;
        $mean = $s.1 + ($x - $s.1) / $n;
        RETURN ($n, $mean, $s.2 + ($x - $s.1) * ($x - $mean));
    };
    $merge = ($a, $b) -> {
        $n = $a.0 + $b.0;
        $gap = $b.1 - $a.1;
        RETURN ($n, $a.1 + $gap * $b.0 / $n, $a.2 + $b.2 + $gap * $gap * $a.0 * $b.0 / $n);
    };
    SELECT SUM(v) FROM (
        SELECT UDAF(x, $create, $add, $merge, ($s) -> ($s.2 / $s.0)) AS v
        FROM `values.parquet` GROUP BY KEY
    );
"""
DUCKDB_WELFORD = """
    SELECT SUM(s.m2 / s.n) FROM (
        SELECT list_reduce(list({n: 1.0::DOUBLE, mean: x, m2: 0.0::DOUBLE}), lambda s, v: {
            n: s.n + 1,
            mean: s.mean + (v.mean - s.mean) / (s.n + 1),
            m2: s.m2 + (v.mean - s.mean) * (v.mean - s.mean) * s.n / (s.n + 1)
        }) AS s FROM 'values.parquet' GROUP BY KEY
    )
"""
CHDB_WELFORD = """
    SELECT SUM(s.3 / s.1) FROM (
        SELECT arrayFold((s, v) -> (
            s.1 + 1,
            s.2 + (v - s.2) / (s.1 + 1),
            s.3 + (v - s.2) * (v - s.2) * s.1 / (s.1 + 1)
        ), groupArray(x), (0.0, 0.0, 0.0)) AS s FROM file('values.parquet') GROUP BY KEY
    )
"""

THREE_LARGEST = """
    $merge = ($a, $b) -> (ListTake(ListSortDesc(ListExtend($a, $b)), 3));
    SELECT SUM(ListSum(top)) FROM (
        SELECT UDAF(x, ($x) -> ([$x]), ($s, $x) -> ($merge($s, [$x])), $merge) AS top
        FROM `values.parquet` GROUP BY thousand
    );
"""
CHDB_THREE_LARGEST = """
    SELECT SUM(arraySum(top)) FROM (
        SELECT arrayFold(
            (s, v) -> arraySlice(arrayReverseSort(arrayPushBack(s, v)), 1, 3),
            groupArray(x), emptyArrayFloat64()
        ) AS top FROM file('values.parquet') GROUP BY thousand
    )
"""

C_SCRIPT = r"""
#include <stdio.h>
#include <stdlib.h>
int main(void) {
    char *line = NULL;
    size_t room = 0;
    while (getline(&line, &room, stdin) > 0) {
        for (long rows = atol(line); rows > 0; rows--) {
            ssize_t length = getline(&line, &room, stdin);
            fwrite_unlocked("Key ", 1, 4, stdout);
            fwrite_unlocked(line, 1, length, stdout);
        }
        fflush(stdout);
    }
}
"""
PYTHON_SCRIPT = """#!/usr/bin/env python3
import itertools, sys
for header in sys.stdin.buffer:
    rows = itertools.islice(sys.stdin.buffer, int(header))
    sys.stdout.buffer.write(b"".join([b"Key " + row for row in rows]))
    sys.stdout.flush()
"""
FUNCTION = """<function>
    <type>executable_pool</type><name>key_{0}</name><command>key_{0}</command>
    <argument><type>String</type></argument><return_type>String</return_type>
    <format>TabSeparated</format><send_chunk_header>1</send_chunk_header>
</function>"""


def make_data(folder: Path) -> None:
    with connect_duckdb() as connection:
        connection.execute(f"COPY ({VALUES}) TO ?", [str(folder / "values.parquet")])
    scripts = folder / "config/user_scripts"
    scripts.mkdir(parents=True)
    compiler: list[str | Path] = ["cc", "-O2", "-x", "c", "-", "-o", scripts / "key_c"]
    subprocess.run(compiler, input=C_SCRIPT, text=True, check=True)
    (scripts / "key_python").write_text(PYTHON_SCRIPT)
    (scripts / "key_python").chmod(0o755)
    functions = FUNCTION.format("c") + FUNCTION.format("python")
    (folder / "config/key_function.xml").write_text(
        f"<functions>{functions}</functions>"
    )


def variance(key: str) -> Case:
    return Case(
        f"variance_{key}",
        Yql(["-c", WELFORD.replace("KEY", key)]),
        [
            DuckDb(DUCKDB_WELFORD.replace("KEY", key)),
            ChDb(CHDB_WELFORD.replace("KEY", key)),
        ],
    )


def pool(language: str) -> Case:
    query = f"SELECT SUM(length(key_{language}(text))) FROM "
    options = (
        "?user_scripts_path=config/user_scripts"
        "&user_defined_executable_functions_config=config/key_function.xml"
    )
    return Case(
        f"pool_{language}",
        Yql(["-c", query + "`values.parquet`"]),
        [ChDb(query + "file('values.parquet')", options)],
    )


SUITE = Suite(
    "udf",
    "10M rows. Welford's variance in a thousand and a million groups, and the three"
    " largest values as a list, against the peers' folds; then 350 MiB of strings"
    " through a pool of the same script.",
    make_data,
    [
        variance("thousand"),
        variance("million"),
        Case("list_state", Yql(["-c", THREE_LARGEST]), [ChDb(CHDB_THREE_LARGEST)]),
        pool("c"),
        pool("python"),
    ],
)
