"""Columns as bytes and as lists of Python values. `wire.rs` describes the bytes."""

from __future__ import annotations

import decimal
import functools
import io
import pickle
import sys
from array import array
from itertools import accumulate, chain, islice
from operator import itemgetter
from typing import Any

from yql_types import VOID, TDict, TList

CODES = {
    **dict(
        zip(
            ["Int8", "Uint8", "Int16", "Uint16", "Int32", "Uint32", "Int64", "Uint64"],
            "bBhHiIqQ",
        )
    ),
    **dict.fromkeys(
        [
            "Datetime",
            "Timestamp",
            "Interval",
            "Datetime64",
            "Timestamp64",
            "Interval64",
        ],
        "q",
    ),
    "Date": "i",
    "Date32": "i",
    "Float": "f",
    "Double": "d",
}
TEXTS = ("Utf8", "Json", "JsonDocument")
SINGLETONS = {"Void": VOID, "Null": None, "EmptyList": TList(), "EmptyDict": TDict()}
INFINITY = 10**35
SPECIAL_DECIMALS = {INFINITY: "Infinity", -INFINITY: "-Infinity", INFINITY + 1: "NaN"}
EXACT = decimal.Context(prec=80)

# The resources that cannot be pickled, by their address.
kept: dict[int, Any] = {}


def split(ty: Any) -> tuple[str, Any]:
    """The name of a type and what is inside it."""
    if isinstance(ty, str):
        return ty, None
    ((name, inner),) = ty.items()
    return split(inner[0]) if name == "Tagged" else (name, inner)


def parts(ty: Any) -> list[tuple[Any, Any]]:
    """The name or number and the type of each part of a struct or tuple."""
    name, inner = split(ty)
    return (
        [(m["name"], m["type"]) for m in inner]
        if name == "Struct"
        else list(enumerate(inner))
    )


@functools.cache
def struct_class(names: tuple[str, ...]) -> Any:
    """A tuple whose items are also attributes, under any names."""
    members: dict[str, Any] = {
        name: property(itemgetter(at)) for at, name in enumerate(names)
    }
    members.update(__slots__=(), __match_args__=names, _fields=names)
    members.update(__reduce__=lambda self: (make_struct, (names, tuple(self))))
    return type("Struct", (tuple,), members)


def make_struct(names: tuple[str, ...], values: Any) -> Any:
    return struct_class(names)(values)


class Codec:
    """It obeys the `_yql_*` attributes of the function that the values are for."""

    def __init__(self, function: Any, data: bytes) -> None:
        self.input = io.BytesIO(data)
        self.output: list[bytes] = []
        converters: Any = getattr(function, "_yql_convert_yson", (None, None))
        self.load_yson, self.dump_yson = converters
        self.decodes = getattr(function, "_yql_bytes_decode_mode", None) in (
            "strict",
            b"strict",
        )
        lazy = getattr(function, "_yql_lazy_input", True)
        self.containers = {
            "List": TList if lazy else list,
            "Dict": TDict if lazy else dict,
            "Stream": iter,
        }

    def numbers(self, code: str, rows: int) -> list[Any]:
        numbers = array(code)
        numbers.frombytes(self.input.read(rows * numbers.itemsize))
        return numbers.tolist()

    def read(self, ty: Any, rows: int) -> list[Any]:
        name, inner = split(ty)
        if name in CODES:
            return self.numbers(CODES[name], rows)
        if name in SINGLETONS:
            return [SINGLETONS[name]] * rows
        if name == "Bool":
            return list(map(bool, self.input.read(rows)))
        if name == "Optional":
            flags = self.input.read(rows)
            values = self.read(inner, flags.count(1))
            each = iter(values)
            return (
                values
                if len(values) == rows
                else [next(each) if f else None for f in flags]
            )
        if name in self.containers:
            lengths, make = self.numbers("I", rows), self.containers[name]
            items = self.read(
                {"Tuple": inner} if name == "Dict" else inner, sum(lengths)
            )
            ends = zip(accumulate(lengths), lengths)
            return [make(items[end - length : end]) for end, length in ends]
        if name in ("Tuple", "Struct"):
            fields = [self.read(part, rows) for _, part in parts(ty)]
            records = zip(*fields) if fields else [()] * rows
            if name == "Tuple":
                return list(records)
            return list(map(struct_class(tuple(key for key, _ in parts(ty))), records))
        if name == "Variant":
            indexes, cases = self.numbers("I", rows), enumerate(parts(inner))
            found = [
                (key, iter(self.read(part, indexes.count(at))))
                for at, (key, part) in cases
            ]
            return [(found[at][0], next(found[at][1])) for at in indexes]
        if name == "Decimal":
            return [
                to_decimal(self.input.read(16), inner["scale"]) for _ in range(rows)
            ]
        if name.startswith("Tz"):
            return self.read({"Tuple": ["Int64", "Utf8"]}, rows)
        texts = list(map(self.input.read, self.numbers("I", rows)))
        if name in TEXTS or (name == "String" and self.decodes):
            return list(map(bytes.decode, texts))
        convert = {"Resource": load_resource, "Yson": self.load_yson}.get(name)
        return list(map(convert, texts)) if convert else texts

    def write(self, ty: Any, values: list[Any]) -> None:
        name, inner = split(ty)
        put = self.output.append
        if name == "Optional":
            present = [value for value in values if value is not None]
            put(bytes([value is not None for value in values]))
            self.write(inner, present)
        elif name == "Bool":
            put(bytes(map(bool, values)))
        elif name in CODES:
            put(numbers_of(name, values))
        elif name in self.containers:
            lists = [
                entries(one, inner) if name == "Dict" else items_of(one)
                for one in values
            ]
            put(array("I", map(len, lists)).tobytes())
            items = list(chain.from_iterable(lists))
            self.write({"Tuple": inner} if name == "Dict" else inner, items)
        elif name == "Tuple":
            check(
                values,
                f"a tuple of {len(inner)}",
                lambda value: len(value) == len(inner),
            )
            for at, part in parts(ty):
                self.write(part, [value[at] for value in values])
        elif name == "Struct":
            check(values, "a struct", lambda value: value is not None)
            for key, part in parts(ty):
                may_lack = split(part)[0] == "Optional"
                self.write(part, [member(value, key, may_lack) for value in values])
        elif name == "Variant":
            self.write_variants(parts(inner), values)
        elif name == "Decimal":
            self.output.extend(from_decimal(value, inner["scale"]) for value in values)
        elif name.startswith("Tz"):
            self.write({"Tuple": ["Int64", "Utf8"]}, values)
        elif name not in SINGLETONS:
            convert = {"Resource": dump_resource, "Yson": self.dump_yson}.get(name)
            self.write_texts(name, list(map(convert, values)) if convert else values)

    def write_texts(self, name: str, values: list[Any]) -> None:
        if set(map(type, values)) != {bytes}:
            check(
                values, name, lambda value: isinstance(value, (str, bytes, bytearray))
            )
            values = [
                value.encode() if isinstance(value, str) else value for value in values
            ]
        self.output += [array("I", map(len, values)).tobytes(), b"".join(values)]

    def write_variants(self, cases: list[tuple[Any, Any]], values: list[Any]) -> None:
        places: dict[Any, int] = {}
        for at, (key, _) in enumerate(cases):
            places.update({key: at, str(key).encode(): at})
        check(
            values,
            "a case and its value",
            lambda value: value[0] in places and len(value) == 2,
        )
        indexes = [places[value[0]] for value in values]
        self.write("Uint32", indexes)
        for at, (_, part) in enumerate(cases):
            self.write(
                part, [value[1] for value, index in zip(values, indexes) if index == at]
            )


class Misfit(Exception):
    """A value is not of the type that the signature gives."""


def check(values: list[Any], wanted: str, test: Any) -> None:
    for value in values:
        try:
            fits = test(value)
        except (TypeError, LookupError, OverflowError):
            fits = False
        if not fits:
            raise Misfit(f"expected {wanted}, found {''.join(islice(repr(value), 80))}")


def numbers_of(name: str, values: list[Any]) -> bytes:
    try:
        return array(CODES[name], values).tobytes()
    except (TypeError, OverflowError):
        check(values, name, lambda value: array(CODES[name], [value]))
        raise


def items_of(value: Any) -> Any:
    if isinstance(value, (list, tuple)):
        return value
    check(
        [value],
        "a list",
        lambda value: not isinstance(value, (str, bytes)) and iter(value),
    )
    return list(value)


def entries(value: Any, types: Any) -> list[Any]:
    if types[1] == "Void":
        return [(key, VOID) for key in items_of(value)]
    check([value], "a dict", lambda value: hasattr(value, "items"))
    return list(value.items())


def member(value: Any, key: str, may_lack: bool) -> Any:
    if isinstance(value, dict):
        found = value[key] if key in value else value.get(key.encode(), Misfit)
    else:
        found = getattr(value, key, Misfit)
    if found is Misfit and not may_lack:
        raise Misfit(f"`{key}` is missing from {repr(value)[:80]}")
    return None if found is Misfit else found


def to_decimal(data: bytes, scale: int) -> decimal.Decimal:
    number = int.from_bytes(data, sys.byteorder, signed=True)
    return decimal.Decimal(SPECIAL_DECIMALS.get(number) or f"{number}e-{scale}")


def from_decimal(value: Any, scale: int) -> bytes:
    check([value], "a Decimal", lambda value: isinstance(value, (decimal.Decimal, int)))
    special = [
        number for number, text in SPECIAL_DECIMALS.items() if text == str(value)
    ]
    number = (
        special[0] if special else round(decimal.Decimal(value).scaleb(scale, EXACT))
    )
    check([value], "a smaller Decimal", lambda _: special or abs(number) < INFINITY)
    return number.to_bytes(16, sys.byteorder, signed=True)


def dump_resource(value: Any) -> bytes:
    try:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except Exception:  # noqa: BLE001 - what cannot be pickled stays here.
        kept[id(value)] = value
        return b"#%d" % id(value)


def load_resource(data: bytes) -> Any:
    return kept[int(data[1:])] if data.startswith(b"#") else pickle.loads(data)
