"""The process that runs a student's code. It is sent inputs, and never an expected value.

Requests arrive pickled on standard input. Each reply is a line of JSON on standard output.
"""

import ast
import errno
import faulthandler
import gc
import io
import json
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import chain
from queue import SimpleQueue
from threading import Thread
from types import ModuleType
from typing import Any, BinaryIO

from linklab.grading import guard, limits
from linklab.grading.serialization import serialize_value
from linklab.grading.slicing import slice_module

MAX_PRINTED_BYTES = 400
MAX_ERROR_LENGTH = 300
GC_THRESHOLD = 100_000  # imports and parsing allocate many objects, and leave little garbage
MAX_LIFETIME_SECONDS = 7200  # ends a loop in C, which no other thread can interrupt


class TailBuffer(io.RawIOBase):
    """A stream that keeps only the last bytes written to it."""

    tail = b""

    def writable(self) -> bool:
        return True

    def close(self) -> None:
        """Stay open when a text stream that wraps this one is closed."""

    def write(self, data: Any) -> int:
        self.tail = (self.tail + bytes(data))[-MAX_PRINTED_BYTES:]
        return len(data)


@cache
def parse_module(path: str) -> ast.Module:
    """Parse a file as Python would."""
    with open(path, "rb") as file:
        return ast.parse(file.read(), path)


@cache
def load_task(path: str, task: str) -> dict[str, Any]:
    """Return the namespace of a module, in a copy that this task has to itself."""
    module = sys.modules[f"task_{task}"] = ModuleType(f"task_{task}")
    module.__file__ = path
    tree = slice_module(parse_module(path), task)
    exec(compile(tree, path, "exec"), vars(module))
    for name in list(vars(module)):  # resolve lazy imports now, outside the timeout of a call
        with suppress(Exception):
            getattr(module, name)
    functions = [statement for statement in tree.body if isinstance(statement, ast.FunctionDef)]
    for node in chain.from_iterable(map(ast.walk, functions)):
        if isinstance(node, ast.Import | ast.ImportFrom):  # likewise
            with suppress(Exception):
                exec(ast.unparse(node), {})
    if task not in vars(module):
        raise NameError(f"{os.path.basename(path)} has no function {task}")
    if "Q" in vars(module):
        vars(module)["Q"] = 2  # whatever an experiment left it at
    return vars(module)


def call_task(namespace: dict[str, Any], task: str, args: tuple, kwargs: dict, stubs: dict) -> Any:
    """Call a task. `stubs` is {another task: its correct result for these same arguments}."""
    originals = {name: namespace[name] for name in stubs if name in namespace}
    namespace |= {name: make_stub(own, args, stubs[name]) for name, own in originals.items()}
    try:
        return serialize_value(getattr(sys.modules[f"task_{task}"], task)(*args, **kwargs))
    finally:
        namespace |= originals


def make_stub(original: Callable[..., Any], stub_args: tuple, result: Any) -> Callable[..., Any]:
    """Return a function that returns `result` for `stub_args`, and otherwise calls `original`."""

    def call_stub(*args: Any, **kwargs: Any) -> Any:
        is_stubbed = serialize_value((*args, *kwargs.values())) == serialize_value(stub_args)
        return result if is_stubbed else original(*args, **kwargs)

    return call_stub


def describe_error(error: BaseException, directory: str) -> dict[str, Any]:
    """Return the reply for an exception, with its last line in the student's files."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return {"error_type": "DiskFull", "error": error.strerror}
    frames = traceback.walk_tb(error.__traceback__)
    locations, text = [(frame.f_code.co_filename, line) for frame, line in frames], str(error)
    if isinstance(error, SyntaxError):
        locations, text = [(error.filename or "", error.lineno or 0)], error.msg
    own = [(file, line) for file, line in locations if os.path.dirname(file) == directory]
    location = f" ({os.path.basename(own[-1][0])}, line {own[-1][1]})" if own else ""
    text = text.replace(directory + os.sep, "")[:MAX_ERROR_LENGTH]
    error_type = type(error).__name__
    if error_type != "NotWrittenError":  # whose message has the location
        text = f"{error_type}: {text}".removesuffix(": ") + location
    return {"error_type": error_type, "error": text}


def read_requests(stream: BinaryIO, requests: SimpleQueue[bytes], scratch_directory: str) -> None:
    """Queue requests. If the marker has gone, end this process and all that it started."""
    try:
        while True:
            requests.put(pickle.load(stream))
    finally:
        limits.kill_descendants(os.getpid(), scratch_directory)
        os._exit(1)


def main() -> None:
    """Reply to requests until the process is stopped."""
    request_stream, reply_stream = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    null_device = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(null_device, descriptor)
    faulthandler.dump_traceback_later(MAX_LIFETIME_SECONDS, exit=True, file=null_device)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a kill, not an error in the student's code
    gc.set_threshold(GC_THRESHOLD)
    requests: SimpleQueue[bytes] = SimpleQueue()
    Thread(target=read_requests, args=(request_stream, requests, os.environ["HOME"])).start()

    directory, memory_bytes, barred = pickle.loads(requests.get())
    directory = os.fsdecode(directory)  # sent as bytes: the parent's locale may not be UTF-8
    limits.limit_resources(memory_bytes)
    guard.bar_other_solutions(directory)
    guard.bar_imports(directory, barred)
    sys.path.insert(0, directory)
    output: Any = TailBuffer()
    reply: dict[str, Any] = {}  # the first says that the process is ready
    while True:
        reply_stream.write(json.dumps(reply).encode() + b"\n")
        reply_stream.flush()
        file, task, call, policy = pickle.loads(requests.get())
        sys.stdout = sys.stderr = io.TextIOWrapper(output, "utf-8", "backslashreplace")
        output.tail = b""
        try:
            namespace = load_task(os.path.join(directory, file), task)
            with guard.guard_calls(directory, policy, barred):
                reply = {"value": call_task(namespace, task, *call) if call else None}
        except BaseException as error:
            reply = describe_error(error, directory)
        with suppress(Exception):  # the student may have replaced it
            sys.stdout.flush()
        reply["printed"] = output.tail.decode("utf-8", "replace")


if __name__ == "__main__":
    try:
        main()
    finally:
        os._exit(1)  # without waiting for the thread that reads requests
