"""Writes journals record by record, as docs/recording-format.md has them. Times are nanoseconds from EPOCH."""

import struct
import zlib

from .synthetic import EPOCH, EVENTS_HEADER, event, field, node, repeated, trace_event

TRACED, COLD, FAILED = 1, 2, 4
BETWEEN_CALLS, FEEDING, AROUND_CALLS, AWAITING_DEVICE = 1, 3, 7, 8
FEED_FIELDS = """looks fed rank rows constant converted conversion group adds fetches fetched unchanged
    padded longest mean""".split()


def _record(kind, contents):
    framed = struct.pack("<BI", kind, len(contents)) + contents
    return framed + struct.pack("<I", zlib.crc32(framed))


def add_facts(recording, **facts):
    """To each journal in that folder. They replace those of the same names."""
    for path in recording.rglob("calls.stepscope"):
        with path.open("ab") as journal:
            journal.writelines(_record(22, field(1, name) + field(2, value)) for name, value in facts.items())


def set_versions(recording, tensorflow, keras):
    add_facts(recording, tensorflow=tensorflow, keras=keras)
    for path in recording.rglob("samples.stepscope"):
        with path.open("ab") as samples:
            samples.write(_record(15, f"{tensorflow} {keras}".encode()))


class Process:
    """Add to it in the order in which a recorder would, and then take its `files`."""

    def __init__(self, name="p", recording=1, **facts):
        self.name = name
        self._records = [b"stepscope calls\n" + struct.pack("<q", 1)]
        self._events = {}
        self._strings = self._frames = self._kinds = 0
        named = repeated(3, [field(1, key) + field(2, str(text)) for key, text in facts.items()])
        self._add(1, field(1, recording) + field(2, name) + named)

    def _add(self, kind, contents):
        self._records.append(_record(kind, contents))

    def frame(self, line, file="train.py", caller=0, code=""):
        place = field(1, caller) + field(2, self._strings + 1) + field(3, self._strings + 2) + field(4, line)
        place += field(5, self._strings + 3) if code else b""
        texts = [file, "main", code] if code else [file, "main"]
        self._add(2, repeated(1, texts) + field(2, place))
        self._strings += len(texts)
        self._frames += 1
        return self._frames

    def kind(self, identity="train", name="train", frame=0, role="", fetches="", auxiliary=False, config=b""):
        self._add(
            3,
            field(1, identity)
            + field(2, name)
            + field(3, fetches)
            + field(4, frame)
            + field(5, int(auxiliary))
            + field(6, config)
            + field(8, role),
        )
        self._kinds += 1
        return self._kinds

    def call(self, kind, index, start, wall, period=-1, flags=0, nodes=9, step=None, graph=0):
        """`step` is its trace, which is saved with the graph of that number."""
        flags |= TRACED if step else 0
        self._add(4, struct.pack("<IBqqqqI", kind, flags, index, EPOCH + start, wall, period, nodes))
        if step:
            tag = f"t{kind}_{index}"
            self._add(5, field(1, graph) + field(2, tag))
            self._events.setdefault(graph, [EVENTS_HEADER]).append(trace_event(tag, step, index))

    def nodes(self, frame_by_name, graph=0):
        """Saves a graph, and the stacks of its nodes."""
        graph_def = b"".join(node(name, "Add") for name in frame_by_name)
        self._events.setdefault(graph, [EVENTS_HEADER]).append(event(field(4, graph_def)))
        listed = [field(1, name) + field(2, frame) for name, frame in frame_by_name.items()]
        self._add(6, field(1, graph) + repeated(2, listed))

    def note(self, text):
        self._add(7, text.encode())

    def sample(self, time, weight, frame, activity=BETWEEN_CALLS):
        self._add(8, struct.pack("<qqBI", EPOCH + time, weight, activity, frame))

    def memory(self, time, resident, heap=None):
        """A reading just after a call."""
        self._add(9, struct.pack("<qB5q", EPOCH + time, True, time, 0, 0, resident, resident))
        if heap:
            self._add(10, struct.pack("<qBq", EPOCH + time, 5, heap))

    def usage(self, time, cpu, resident):
        self._add(9, struct.pack("<qB5q", EPOCH + time, True, cpu, 0, 0, resident, resident))

    def pipeline(self, fields):
        self._add(21, fields)

    def failure(self, text):
        self._add(11, field(1, text))

    def retraces(self, kind, count, wall):
        self._add(12, field(1, kind) + field(2, count) + field(3, wall) + field(4, "a shape differed"))

    def feeds(self, kind, name="", same="", copied="", **numbers):
        """Each of FEED_FIELDS is 0 unless given. `name` is that of the constant feed, and of the converted one."""
        values = [field(number, int(numbers.pop(key, 0))) for number, key in enumerate(FEED_FIELDS, 4)]
        assert not numbers
        self._add(
            18,
            field(1, kind) + field(2, name) + field(3, name) + b"".join(values) + field(19, same) + field(20, copied),
        )

    def files(self):
        events = {
            f"{self.name}/graph-{graph}/events.out.tfevents.1.stepscope": b"".join(records)
            for graph, records in self._events.items()
        }
        return {f"{self.name}/calls.stepscope": b"".join(self._records), **events}
