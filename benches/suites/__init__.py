"""The benchmark suites, in the order they run. Each module defines one `SUITE`."""

from suites import csv, startup, tables, tpch

SUITES = {
    suite.name: suite for suite in (tpch.SUITE, csv.SUITE, startup.SUITE, tables.SUITE)
}
