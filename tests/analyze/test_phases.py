"""`phases` on runs whose every moment is known."""

import collections
import random
import struct

import pytest
from support.cli import column, run, view
from support.recordings import Process
from support.sampled import MAIN_CONTEXT, Sampled
from support.synthetic import write

MS = 10**6
ENTRY_POINTS = {"Saver.save": "save", "Session.__init__": "set-up", "Model.compile": "build", "Model.fit": "train"}


def by_line(tables):
    totals = collections.Counter()
    for row in tables["lines"]:
        totals[row["line"]] += row["total_ns"]
    return totals


def assert_sums_to_wall(tables, wall):
    assert tables["summary"]["wall_ns"] == wall
    for name in ("phases", "lines"):
        assert sum(column(tables[name], "total_ns")) == wall
        assert sum(column(tables[name], "share")) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(15))
def test_every_moment_is_at_its_line_once(tmp_path, seed):
    chance = random.Random(seed)
    process, calls = Sampled(), Process()
    train = calls.kind(frame=calls.frame(1))
    in_call = process.context(process.frame(1), "Session.run", identity="train")
    planted, counts = collections.Counter(), collections.Counter()
    for _ in range(chance.randint(1, 200)):
        line, ns = chance.randint(1, 9), chance.randint(1, 50 * MS)
        frame, context = process.frame(line), MAIN_CONTEXT
        if line == 1:
            context = in_call
            calls.call(train, counts[line], process.now, ns)
        elif line < 2 + len(ENTRY_POINTS):
            context = process.context(frame, *list(ENTRY_POINTS.items())[line - 2])
        process.spend(ns, frame, context, beside=[process.frame(20)] * chance.randint(0, 3))
        planted[f"train.py:{line}"] += ns
        counts[line] += context != MAIN_CONTEXT
    write(tmp_path, {**calls.files(), **process.files(ended=seed % 2)})
    tables = view("phases", tmp_path)
    assert_sums_to_wall(tables, process.now)
    assert by_line(tables) == pytest.approx(planted, abs=9)
    found = {row["line"]: row["count"] for row in tables["lines"] if row["count"]}
    assert found == {f"train.py:{line}": count for line, count in counts.items() if count}


@pytest.mark.parametrize("seed", range(10))
def test_waits_for_any_children_sum_to_the_wall_time(tmp_path, seed):
    chance = random.Random(seed)
    parent, files = Sampled(), {}
    waiting = parent.frame(9, file="/usr/lib/python3.7/threading.py", function="wait", caller=parent.frame(1))
    for _ in range(50):
        parent.spend(chance.randint(1, 20 * MS), chance.choice([waiting, parent.frame(2)]))
    for pid in range(101, 101 + chance.randint(1, 5)):
        child = Sampled(f"c{pid}", start=chance.randint(1, parent.now), pid=pid, parent=chance.randint(100, pid - 1))
        for _ in range(chance.randint(1, 50)):
            child.spend(chance.randint(1, 20 * MS), child.frame(pid))
        files.update(child.files())
    write(tmp_path, {**files, **parent.files()})
    assert_sums_to_wall(view("phases", tmp_path), parent.now)


def test_a_row_of_several_entry_points_has_the_count_of_the_slowest(tmp_path):
    process = Sampled()
    line = process.frame(1)
    train = process.context(line, "Estimator.train", "train")
    process.spend(100 * MS, line, train)
    process.spend(MS, line, process.context(line, "FileWriter.add_summary", "save", parent=train), count=100)
    process.spend(50 * MS, line, process.context(line, "Saver.save", "save", parent=train), count=2)
    write(tmp_path, process.files())
    rows = [(row["inside"], row["phase"], row["count"], row["total_ns"]) for row in view("phases", tmp_path)["lines"]]
    assert rows == [("Estimator.train", "train", 1, 100 * MS), ("Estimator.train", "save", 2, 51 * MS)]


@pytest.mark.parametrize("recordings", [(1, 1), (1, 2)], ids=["one disk", "a disk each"])
def test_members_whose_kinds_are_joined_keep_their_phases(tmp_path, recordings):
    for rank, recording in enumerate(recordings):
        name = f"rank-{rank}"
        calls = Process(name, recording, job="2 ranks")
        process = Sampled(name, recording, start=rank, pid=100 + rank)
        for kind_name, line, ns in (("evaluate", 1, MS), ("train", 2, (10 + rank) * MS)):
            identity = f"{kind_name} of {rank}"
            kind = calls.kind(identity, kind_name, calls.frame(line))
            for index in range(5):
                calls.call(kind, index, process.now, ns)
                process.spend(ns, process.frame(line), process.context(process.frame(line), "run", identity=identity))
        write(tmp_path / "in", {**calls.files(), **process.files()})
    tables = view("phases", tmp_path / "in")
    assert {row["phase"]: row["total_ns"] for row in tables["phases"]} == {"train": 55 * MS, "evaluate": 5 * MS}
    run("export", "--to", "chrome", "-o", tmp_path / "export.json", tmp_path / "in")
    assert view("phases", tmp_path / "export.json") == tables


@pytest.mark.parametrize(("is_joined", "subject"), [(False, "The run"), (True, "The stretch that was recorded")])
def test_the_time_of_a_joined_run_is_that_of_a_stretch(tmp_path, is_joined, subject):
    manifest = bytearray((b"stepscope record" + struct.pack("<qQ", 1, 1)).ljust(512, b"\0"))
    manifest[112] = is_joined
    process = Sampled()
    process.spend(500 * MS, process.frame(1))
    write(tmp_path, {"recording.stepscope": manifest, **process.files()})
    assert f"{subject} took 500 ms" in run("report", tmp_path).stdout
