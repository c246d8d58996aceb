"""Compares two engines' answers, column by position."""

import math
from collections.abc import Sequence
from datetime import date
from enum import Enum, auto

Row = tuple[object, ...]
Rows = Sequence[Row]

# Parallel sums add their terms in different orders.
FLOAT_TOLERANCE = 1e-9


class RowOrder(Enum):
    ANY = auto()
    EXACT = auto()


def difference(actual: Rows, expected: Rows, order: RowOrder) -> str | None:
    """Describes the first difference, or returns None if the answers agree."""
    if len(actual) != len(expected):
        return f"{len(actual)} rows instead of {len(expected)}"
    actual, expected = with_iso_dates(actual), with_iso_dates(expected)
    if order is RowOrder.ANY:
        floats = float_columns([*actual, *expected])
        actual = sorted(actual, key=lambda row: sort_key(row, floats))
        expected = sorted(expected, key=lambda row: sort_key(row, floats))
    for number, (left, right) in enumerate(zip(actual, expected, strict=True), 1):
        if len(left) != len(right) or not all(map(same_value, left, right)):
            return f"row {number} is {left} instead of {right}"
    return None


def with_iso_dates(rows: Rows) -> Rows:
    return [
        tuple(value.isoformat() if isinstance(value, date) else value for value in row)
        for row in rows
    ]


def float_columns(rows: Rows) -> set[int]:
    """JSON may print a whole Double as an integer, so one float marks its column."""
    return {
        column
        for row in rows
        for column, value in enumerate(row)
        if isinstance(value, float)
    }


def sort_key(row: Row, floats: set[int]) -> tuple[list[str], list[float]]:
    """Orders by the exact columns first, so that rounding noise moves no row."""
    exact, inexact = [], []
    for column, value in enumerate(row):
        if column in floats and isinstance(value, int | float):
            inexact.append(float(value))
        else:
            exact.append(repr(value))
    return exact, inexact


def same_value(left: object, right: object) -> bool:
    match left, right:
        case (float(a), float(b)) | (float(a), int(b)) | (int(a), float(b)):
            return math.isclose(a, b, rel_tol=FLOAT_TOLERANCE)
        case _:
            return left == right
