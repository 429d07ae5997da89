"""Asks `stepscope tfprof`, and puts answers in forms that compare. It runs under TensorFlow's Python too."""

import gzip
import json
import sys

# The op view is a chain, and the graph view is as deep as the graph.
sys.setrecursionlimit(20000)


def flags(options):
    def spell(value):
        return ",".join(value) if isinstance(value, list) else str(value)

    return [f"--{name}={spell(value)}" for name, value in options.items()]


def table(text):
    """What follows the preamble."""
    return text[text.index("\nProfile:\n") :]


def flat(tree):
    """Rows with their depths, so that a failure shows the first that differs."""
    rows, waiting = [], [(0, tree)]
    while waiting:
        depth, row = waiting.pop()
        rows.append((depth, {name: value for name, value in row.items() if name != "children"}))
        waiting += [(depth + 1, child) for child in reversed(row.get("children", []))]
    return rows


def events(text):
    """In a fixed order. Arrows are paired, since their numbers are arbitrary."""
    listed = json.loads(text)["traceEvents"]
    starts = {event.pop("id"): event for event in listed if event["ph"] == "s"}
    paired = [[starts[event.pop("id")], event] if event["ph"] == "t" else event for event in listed]
    return sorted(
        json.dumps(event, sort_keys=True) for event in paired if event.__class__ is list or event["ph"] != "s"
    )


def varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


def fields(data):
    """Lists of values by field number, for messages that hold only varints and bytes."""
    found, at = {}, 0
    while at < len(data):
        tag, at = varint(data, at)
        value, at = varint(data, at)
        if tag & 7 == 2:
            value, at = data[at : at + value], at + value
        found.setdefault(tag >> 3, []).append(value)
    return found


def packed(message, number):
    data, values, at = b"".join(message.get(number, [])), [], 0
    while at < len(data):
        value, at = varint(data, at)
        values.append(value)
    return values


def samples(gzipped):
    """The units and samples of a pprof file, with all ids resolved."""
    profile = fields(gzip.decompress(gzipped))

    def rows(parent, number):
        return [fields(data) for data in parent.get(number, [])]

    def texts(message, *numbers):
        return [profile[6][message.get(number, [0])[0]] for number in numbers]

    functions = {row[1][0]: (texts(row, 2, 4), row.get(5)) for row in rows(profile, 5)}
    calls = {row[1][0]: (functions[line[1][0]], line.get(2)) for row in rows(profile, 4) for line in rows(row, 4)}
    listed = [
        (texts(rows(row, 3)[0], 1, 2), packed(row, 2), [calls[call] for call in packed(row, 1)])
        for row in rows(profile, 2)
    ]
    return [texts(row, 1, 2) for row in rows(profile, 1)], sorted(listed)
