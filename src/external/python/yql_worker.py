"""Answers requests to call a function on columns, until descriptor 3 closes."""

from __future__ import annotations

import functools
import json
import linecache
import os
import sys
import traceback
from types import ModuleType
from typing import Any, BinaryIO

import yql_types
from yql_wire import Codec, Misfit


@functools.cache
def module_of(source: str) -> ModuleType:
    """Runs a script once. It gets a module of its own, in which pickle finds its classes."""
    module = ModuleType(f"yql_script_{len(sys.modules)}")
    sys.modules[module.__name__] = module
    file = f"script {module_of.cache_info().currsize + 1}"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    exec(compile(source, file, "exec", dont_inherit=True), vars(module))  # noqa: S102 - that is the job.
    return module


def answer(request: dict[str, Any], data: bytes) -> bytes:
    function = getattr(module_of(request["source"]), request["name"], None)
    if not callable(function):
        raise Misfit("the script does not define it")
    if "rows" not in request:
        return yql_types.signature_of(function).encode()
    codec, rows = Codec(function, data), request["rows"]
    arguments = [codec.read(ty, rows) for ty in request["arguments"]]
    # Unlike `map`, this does not take a StopIteration from the function for the end.
    results = [
        function(*row) for row in (zip(*arguments) if arguments else [()] * rows)
    ]
    codec.write(request["result"], results)
    return b"".join(codec.output)


def report(error: BaseException) -> str:
    """One line of summary, and then any traceback in the user's code."""
    if isinstance(error, Misfit):
        return str(error).replace("\n", " ") + "\n"
    found = traceback.TracebackException.from_exception(error)
    found.stack[:] = [frame for frame in found.stack if frame.filename != "<yql>"]
    summary = f"{type(error).__name__}: {error}".split("\n")[0]
    has_place = found.stack or isinstance(error, SyntaxError)
    return summary + "\n" + "".join(found.format() if has_place else [])


def receive(requests: BinaryIO) -> bytes:
    return requests.read(int.from_bytes(requests.read(8), sys.byteorder))


def serve() -> None:
    os.dup2(2, 1)
    sys.stdout, sys.argv[1:] = sys.stderr, []
    os.set_inheritable(3, False)
    os.set_inheritable(4, False)
    yql_types.install()
    with open(3, "rb") as requests, open(4, "wb") as replies:
        while request := receive(requests):
            data = receive(requests)
            try:
                reply = [b"", answer(json.loads(request), data)]
            except BaseException as error:  # noqa: BLE001 - even SystemExit.
                reply = [report(error).encode(errors="replace"), b""]
            sys.stderr.flush()
            for part in reply:
                replies.write(len(part).to_bytes(8, sys.byteorder))
                replies.write(part)
            replies.flush()


serve()
