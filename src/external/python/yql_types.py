"""The modules `yql` and `yql.typing` that scripts import, and the signature of a function."""

from __future__ import annotations

import inspect
import json
import sys
from types import ModuleType
from typing import Any

PRIMITIVES = """Bool Int8 Uint8 Int16 Uint16 Int32 Uint32 Int64 Uint64 Float Double String Utf8
Yson Json JsonDocument Uuid Date Datetime Timestamp Interval Date32 Datetime64 Timestamp64
Interval64 TzDate TzDatetime TzTimestamp Void Null AutoMap"""
GENERICS = "Optional List Stream Dict Set Tuple Struct Variant Tagged Resource"


class Type:
    """A YQL type, which is only its text."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text

    def __getitem__(self, parts: Any) -> Type:
        parts = parts if isinstance(parts, tuple) else (parts,)
        if self.text == "Callable":
            return Type(callable_text(parts[2:], parts[0], parts[1]))
        return Type(f"{self.text}<{','.join(map(part_text, parts))}>")


class VoidValue:
    def __repr__(self) -> str:
        return "yql.Void"

    def __reduce__(self) -> str:
        return "VOID"


VOID = VoidValue()


class TList(list):  # type: ignore[type-arg]
    def has_fast_len(self) -> bool:
        return True

    def has_items(self) -> bool:
        return bool(self)

    def reversed(self) -> TList:
        return TList(self[::-1])

    def skip(self, count: int) -> TList:
        return TList(self[count:])

    def take(self, count: int) -> TList:
        return TList(self[:count])

    def to_index_dict(self) -> dict[int, Any]:
        return dict(enumerate(self))


class TDict(dict):  # type: ignore[type-arg]
    iteritems, iterkeys, itervalues = dict.items, dict.keys, dict.values


def part_text(part: Any) -> str:
    if isinstance(part, slice):
        flags = "{Flags:AutoMap}" if part.step else ""
        return (
            (part_text(part.start) + ":" if part.start else "")
            + part_text(part.stop)
            + flags
        )
    if isinstance(part, str):
        return json.dumps(part, ensure_ascii=False)
    if not isinstance(part, Type):
        raise TypeError(f"{part!r} is not a type from yql.typing")
    return part.text


def callable_text(parameters: Any, optional: int, result: Any) -> str:
    texts = [part_text(parameter) for parameter in parameters]
    if optional:
        texts[-optional:] = [f"[{','.join(texts[-optional:])}]"]
    return f"Callable<({','.join(texts)})->{part_text(result)}>"


def signature_of(function: Any) -> str:
    """From the annotations, or else from the docstring up to its first empty line."""
    found = inspect.signature(function)
    if found.return_annotation is found.empty:
        text = (inspect.getdoc(function) or "").strip().split("\n\n")[0]
        if "->" not in text:
            raise TypeError(
                "it needs a Callable<...> type, annotations or a type in its docstring"
            )
        return text if text.startswith("Callable") else f"Callable<{text}>"

    def resolved(annotation: Any) -> Any:
        return (
            eval(annotation, function.__globals__)
            if isinstance(annotation, str)
            else annotation
        )

    parameters = found.parameters.values()
    for one in parameters:
        if one.annotation is one.empty or one.kind in (
            one.VAR_POSITIONAL,
            one.VAR_KEYWORD,
        ):
            raise TypeError(f"the parameter `{one.name}` needs a type from yql.typing")
        if one.default is not one.empty and one.default is not None:
            raise TypeError(f"the default of `{one.name}` can only be None")
    optional = sum(one.default is None for one in parameters)
    types = [resolved(one.annotation) for one in parameters]
    return callable_text(types, optional, resolved(found.return_annotation))


def install() -> None:
    typing, yql = ModuleType("yql.typing"), ModuleType("yql")
    vars(typing).update(
        {name: Type(name) for name in f"{PRIMITIVES} {GENERICS} Callable".split()}
    )
    vars(typing).update(
        EmptyTuple=Type("Tuple<>"),
        EmptyStruct=Type("Struct<>"),
        Decimal=lambda precision, scale: Type(f"Decimal({precision},{scale})"),
    )
    vars(yql).update(typing=typing, Void=VOID, TList=TList, TDict=TDict, __path__=[])
    sys.modules.update({"yql": yql, "yql.typing": typing})
