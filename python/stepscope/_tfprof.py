"""The library's side of the stand-ins: src/api/tfprof_session.h."""

import ctypes
import functools
import sys
import threading
import weakref
from typing import NamedTuple

from . import _library


class _Bytes(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("size", ctypes.c_size_t))

    def view(self) -> memoryview:
        return memoryview((ctypes.c_char * self.size).from_address(self.data))


class _Texts(ctypes.Structure):
    _fields_ = (("text", _Bytes), ("result", _Bytes), ("notes", _Bytes), ("failed", ctypes.c_bool))


class Reply(NamedTuple):
    text: str
    is_ascii: bool
    result: bytes
    failed: bool


@functools.lru_cache(maxsize=None)
def _functions() -> ctypes.CDLL:
    library = _library.load()
    handle, text = ctypes.c_void_p, ctypes.c_char_p
    library.ss_tfprof_session_new.argtypes = (ctypes.c_bool,)
    library.ss_tfprof_session_new.restype = handle
    library.ss_tfprof_session_free.argtypes = (handle,)
    library.ss_tfprof_session_free.restype = None
    library.ss_tfprof_session_call.argtypes = (
        handle,
        text,
        ctypes.c_int64,
        text,
        ctypes.c_size_t,
        ctypes.POINTER(_Texts),
    )
    library.ss_tfprof_session_call.restype = ctypes.c_bool
    return library


def write(text: str, *, to_errors: bool = False) -> None:
    """Spells out what the stream cannot encode: under Python 3.6 it is often ASCII."""
    stream = sys.stderr if to_errors else sys.stdout
    if text and stream is not None:
        encoding = getattr(stream, "encoding", None) or "utf-8"
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        if hasattr(stream, "flush"):  # A script's own tee may have only `write`.
            stream.flush()


def note(message: str) -> None:
    write(f"stepscope: {message}\n", to_errors=True)


class Session:
    def __init__(self, *, keeps_details: bool = False) -> None:
        self._lock = threading.Lock()  # ctypes lets other threads run during a call.
        self._handle = _functions().ss_tfprof_session_new(keeps_details)
        if not self._handle:
            raise MemoryError
        # Not at exit, when the program's own handlers may still ask for a report.
        finalizer = weakref.finalize(self, _functions().ss_tfprof_session_free, self._handle)
        finalizer.atexit = False  # type: ignore[misc]

    def call(self, request: str, data: bytes = b"", number: int = 0) -> Reply:
        """Prints the notes, which say what went wrong if anything did."""
        texts = _Texts()
        with self._lock:
            if not _functions().ss_tfprof_session_call(self._handle, request.encode(), number, data, len(data), texts):
                raise MemoryError
            write(str(texts.notes.view(), "utf-8"), to_errors=True)
            text = str(texts.text.view(), "utf-8")
            return Reply(text, len(text) == texts.text.size, bytes(texts.result.view()), texts.failed)
