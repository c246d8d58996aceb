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
    udf,
)

MODULES = (
    tpch,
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
