"""Compares yql with DuckDB on random queries: run.py BINARY [QUERIES [FIRST_SEED]]."""

import json
import math
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
from queries import PRAGMAS, Generator

ROWS = {"empty": 0, "one": 1, "few": 12, "some": 40, "many": 300}
QUERIES_PER_SEED = 200
# Each script runs under all of these.
SETTINGS = ({}, {"RAYON_NUM_THREADS": "1"}, {"YQL_REWRITES": "off"})
VALUES = {
    "i BIGINT": range(-2, 6),
    "j BIGINT": range(30),
    "x BIGINT": (2**63 - 1, -(2**63), -(2**63) + 1, 2**32, 2**53 + 1, 0, 1, -1),
    "d DOUBLE": (0.0, 0.25, -1.5, 3.0, 1024.5, -7.75),
    "s VARCHAR": ("", "a", "b", "ab", "abc", "B", "a rather long string, number 1"),
    "t VARCHAR": ("a", "ba", "%", "a rather long string, number 2", "zz"),
    "b BOOLEAN": (True, False),
}


def make_tables(connection, folder, draw):
    for name, count in ROWS.items():
        nulls = draw.choice((0, 0.1, 0.5))
        rows = [
            [row]
            + [
                None if draw.random() < nulls else draw.choice(v)
                for v in VALUES.values()
            ]
            for row in range(count)
        ]
        connection.execute(f'CREATE TABLE "{name}" (id BIGINT, {", ".join(VALUES)})')
        if rows:
            marks = ", ".join([f"({', '.join('?' * len(rows[0]))})"] * count)
            values = [value for row in rows for value in row]
            connection.execute(f'INSERT INTO "{name}" VALUES {marks}', values)
        connection.execute(f"COPY \"{name}\" TO '{folder / name}.parquet'")


def run_yql(binary, folder, queries, settings):
    """Gives the rows of each query, or its error."""
    script = PRAGMAS + "".join(f"{query};\nSELECT 0 AS `end`;\n" for query in queries)
    done = subprocess.run(
        [binary, "--root", folder, "--no-cache", "--format", "jsonl"],
        input=script,
        env=os.environ | settings | {"YQL_CONFIG_DIR": str(folder)},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode == 0:
        parts = done.stdout.split('{"end":0}\n')[:-1]
        return [[list(json.loads(x).values()) for x in p.splitlines()] for p in parts]
    if len(queries) == 1:
        return [done.stderr[done.stderr.find("error") :]]
    half = len(queries) // 2
    halves = (queries[:half], queries[half:])
    return [r for part in halves for r in run_yql(binary, folder, part, settings)]


def comparable(rows):
    def value(cell):
        if isinstance(cell, float) or (type(cell) is int and abs(cell) < 2**53):
            return (1, float(f"{cell:.11g}") + 0.0 if math.isfinite(cell) else cell)
        return (0, repr(cell))

    return sorted([value(cell) for cell in row] for row in rows)


def faults_of(binary, seed):
    generator = Generator(seed)
    queries = [generator.query() for _ in range(QUERIES_PER_SEED)]
    with tempfile.TemporaryDirectory() as name, duckdb.connect() as connection:
        connection.execute("SET threads = 1")
        connection.execute("SET default_null_order = 'nulls_first_on_asc_last_on_desc'")
        make_tables(connection, Path(name), random.Random(seed))
        expected = [comparable(connection.execute(q).fetchall()) for _, q in queries]
        for settings in SETTINGS:
            answers = run_yql(binary, name, [ours for ours, _ in queries], settings)
            for (query, _), answer, rows in zip(
                queries, answers, expected, strict=True
            ):
                if isinstance(answer, str):
                    yield f"seed {seed} {settings}\n{query}\n{answer}"
                elif (ours := comparable(answer)) != rows:
                    extra = [row for row in ours if row not in rows][:3]
                    missing = [row for row in rows if row not in ours][:3]
                    yield (
                        f"seed {seed} {settings}\n{query}\n{len(ours)} rows for"
                        f" {len(rows)}; extra {extra}; missing {missing}"
                    )


def main(binary, count="1000", first_seed="0"):
    first = int(first_seed)
    seeds = range(first, first + math.ceil(int(count) / QUERIES_PER_SEED))
    faults = 0
    for seed in seeds:
        for fault in faults_of(binary, seed):
            print(fault, end="\n\n", flush=True)
            faults += 1
    print(f"{len(seeds) * QUERIES_PER_SEED} queries, {faults} differences")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
