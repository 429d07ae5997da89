"""Just enough of protobuf's wire format to write records, and to cut a trace without parsing it."""

from typing import Iterable, Iterator, Tuple, Union

Buffer = Union[bytes, memoryview]

_ONE_BYTE = [bytes([value]) for value in range(0x80)]


def varint(value: int) -> bytes:
    if 0 <= value <= 0x7F:
        return _ONE_BYTE[value]
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def number(field: int, value: int) -> bytes:
    return varint(field << 3) + varint(value)


def blob(field: int, value: bytes) -> bytes:
    return head(field, len(value)) + value


def head(field: int, size: int) -> bytes:
    """What comes before a blob's contents."""
    return varint(field << 3 | 2) + varint(size)


def join(fields: Iterable[Tuple[int, Buffer]]) -> bytes:
    """The reverse of `split`. It copies each field once, since a trace is large."""
    return b"".join(piece for field, contents in fields for piece in (head(field, len(contents)), contents))


def text(field: int, value: str) -> bytes:
    return blob(field, value.encode("utf-8", "backslashreplace"))


def _read_varint(data: bytes, at: int) -> Tuple[int, int]:
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        shift += 7
        at += 1
    return value | data[at] << shift, at + 1


def split(message: bytes) -> Iterator[Tuple[int, memoryview]]:
    """Yields the number and the contents of each field. All must be length-delimited, as a RunMetadata's are."""
    at = 0
    while at < len(message):
        tag, at = _read_varint(message, at)
        if tag & 7 != 2:
            raise ValueError("field {} is not length-delimited".format(tag >> 3))
        size, at = _read_varint(message, at)
        yield tag >> 3, memoryview(message)[at : at + size]
        at += size
