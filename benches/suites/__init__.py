"""The benchmark suites, in the order they run. Each module defines one `SUITE`."""

from suites import (
    cached,
    csv,
    everyday,
    output,
    scans,
    sharing,
    startup,
    streams,
    tables,
    tpch,
    tpch10,
    udf,
)

MODULES = (
    tpch,
    tpch10,
    csv,
    startup,
    tables,
    sharing,
    cached,
    everyday,
    scans,
    output,
    udf,
    streams,
)
SUITES = {module.SUITE.name: module.SUITE for module in MODULES}
