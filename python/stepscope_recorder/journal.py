"""The append-only file of one process's calls, kinds and stacks. The layout is in docs/recording-format.md."""

import fcntl
import os
import resource
import struct
import zlib
from typing import Any, Callable

PROCESS, FRAMES, KIND, CALL, TRACE, NODES, NOTE = range(1, 8)
TRACED, COLD, FAILED, DISTURBED = 1, 2, 4, 8

HEADER = b"stepscope calls\n" + struct.pack("<Q", 1)
_CRC = struct.Struct("<I")
_CALL = struct.Struct("<BIIBqqqq")
_FRAME_HEAD_BYTES = 5
_DUPLICATE_FROM = 1030  # F_DUPFD_CLOEXEC, which fcntl names only from Python 3.9.
CALL_BYTES = _CALL.size + _CRC.size


def record(record_type: int, payload: bytes) -> bytes:
    framed = struct.pack("<BI", record_type, len(payload)) + payload
    return framed + _CRC.pack(zlib.crc32(framed))


def call_record(kind: int, flags: int, index: int, start_ns: int, wall_ns: int, period_ns: int) -> bytes:
    framed = _CALL.pack(CALL, _CALL.size - _FRAME_HEAD_BYTES, kind, flags, index, start_ns, wall_ns, period_ns)
    return framed + _CRC.pack(zlib.crc32(framed))


def _write_holding_the_lock() -> Callable[[int, bytes, int], Any]:
    """os.write lets go of the interpreter's lock, and a busy thread would then keep it for 5 ms after every call."""
    try:
        import ctypes

        return ctypes.PyDLL(None).write
    except (ImportError, OSError, AttributeError):
        return lambda file, data, size: 0


def _open_out_of_the_way(path: str) -> int:
    """If the program closes every descriptor, its next files get the low numbers. Ours must not be one of them."""
    low = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    try:
        return fcntl.fcntl(low, _DUPLICATE_FROM, min(resource.getrlimit(resource.RLIMIT_NOFILE)[0] * 3 // 4, 4096))
    finally:
        os.close(low)


class Journal:
    """Each append goes straight to the system, so it outlives a process that is killed."""

    def __init__(self, folder: str) -> None:
        self._file = _open_out_of_the_way(os.path.join(folder, "calls.stepscope"))  # Never closed.
        self._write = _write_holding_the_lock()

    def append(self, data: bytes) -> None:
        written = self._write(self._file, data, len(data))
        while written < len(data):
            written = max(written, 0)
            written += os.write(self._file, data[written:])  # Raises the error, if it lasts.
