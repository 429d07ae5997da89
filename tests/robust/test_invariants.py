"""What must hold for any trace, on seeded random ones. The totals come from the generator's own arithmetic."""

import collections
import random

import pytest
from support.cli import assert_export_reads_back, column, run, view
from support.synthetic import CPU, GPU, activity, op, trace, write

pytestmark = pytest.mark.threads
US = 1000
TYPES = ["MatMul", "Add", "Relu", "Const", "IteratorGetNext"]


def random_graph(draw):
    nodes = []
    for number in range(draw.randint(1, 60)):
        scopes = "".join(f"scope{draw.randrange(3)}/" for _ in range(draw.randrange(3)))
        inputs = draw.sample(nodes, min(len(nodes), draw.randrange(4)))
        nodes.append((f"{scopes}op{number}", draw.choice(TYPES), [name for name, _, _ in inputs]))
    return nodes


def random_step(draw, nodes, start, on_gpu, totals):
    """A list schedule on three threads and one stream. Returns the trace and its span."""
    threads, stream, ends, rows = [start] * 3, start, {}, collections.defaultdict(list)
    for name, kind, inputs in nodes:
        thread = min(range(3), key=threads.__getitem__)
        begin = max([threads[thread], *(ends[source] for source in inputs)]) + draw.randrange(4) * US * bool(ends)
        duration, size = draw.choice([1, 3, 20, 400]) * US, draw.randint(1, 9999)
        ends[name] = threads[thread] = begin + duration
        launches = on_gpu and kind == "MatMul"
        records = [] if launches else [(begin, size), (begin + duration, -size)]
        rows[GPU if launches else CPU].append(op(name, kind, begin, duration, inputs, [[size]], records))
        if launches:
            begin, duration = max(stream, ends[name]), draw.choice([2, 90]) * US
            ends[name] = stream = begin + duration
            rows["/device:GPU:0/stream:7"].append(activity(f"{name}:{kind}", begin, duration))
        totals[name] += duration
    return trace(rows=rows), max(ends.values()) - start


@pytest.mark.parametrize("seed", range(8))
def test_random_traces(tmp_path, seed):
    draw, totals = random.Random(seed), collections.Counter()
    nodes = random_graph(draw)
    steps = [random_step(draw, nodes, number * 10**9, seed % 2, totals) for number in range(draw.randint(1, 4))]
    folder = write(tmp_path / "in", {f"step_{number}": data for number, (data, _) in enumerate(steps)})

    assert column(view("steps", folder)["steps"], "span_ns") == [span for _, span in steps]
    for grouping in ("name", "type", "scope", "line", "device"):
        rows = view("ops", "--all", "--by", grouping, folder)["ops"]
        assert sum(column(rows, "total_ns")) == sum(totals.values()), grouping
        assert sum(column(rows, "executions")) == len(nodes) * len(steps)
        assert sum(column(rows, "share")) == pytest.approx(1)
        assert grouping != "name" or {row["name"]: row["total_ns"] for row in rows} == totals

    usage = view("usage", "--all", folder)
    assert sum(share or 0 for share in column(usage["breakdown"], "share")) == pytest.approx(1)
    assert all(0 <= row["busy_ns"] <= sum(span for _, span in steps) for row in usage["devices"])
    for number, (_, span) in enumerate(steps):
        summary = view("path", "--step", number, folder)["summary"]
        assert 0 < summary["path_ns"] <= summary["span_ns"] == span
    memory = view("memory", folder)
    assert sum(column(memory["at_peak"], "size_bytes")) == sum(column(memory["allocators"], "peak_bytes"))

    assert_export_reads_back(folder, tmp_path)
    for words in ("report --json", "export --to chrome -o -"):
        assert len({run(*words.split(), "--jobs", jobs, folder).stdout for jobs in (1, 4)}) == 1
