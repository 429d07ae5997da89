"""Writes a manifest with the machine's limits, as docs/recording-format.md has it."""

import math
import struct


def manifest(recording=1, cores=2, flops=100e9, cache=100e9, memory=10e9, disturbed=False):
    """Of a program that made calls and ended well. The rates are those of one core, and each core adds as much."""
    header = bytearray(b"stepscope record".ljust(512, b"\0"))
    struct.pack_into("<6q", header, 16, 1, recording, -1, -1, -1, 10**9)
    header[96] = header[98] = header[99] = header[106] = 1
    measured = 1 if disturbed else cores
    rates = [round(1000 * math.log2(rate * used)) for rate in (flops, cache, memory) for used in (1, measured)]
    struct.pack_into("<7H", header, 114, cores * 100, *rates)
    return {"recording.stepscope": bytes(header) + b"python train.py"}
