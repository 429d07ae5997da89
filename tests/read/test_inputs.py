"""Finding and reading files, whole or damaged."""

import gzip
import os
import random
import shutil

import pytest
from support.cli import FIXTURES, column, notes, ops, run, view
from support.synthetic import CPU, EVENTS_HEADER, activity, field, op, tfrecord, trace, trace_event, write

CONV = FIXTURES / "conv"
STEP = (CONV / "step_1.run_metadata.pb").read_bytes()
RECORDING = FIXTURES / "recording-v1"


def small_step(number):
    return trace(op("a", "Add", number * 10**6, 1000))


def test_formats_are_told_by_content(tmp_path):
    names = {"graph.pb": "é one.json", "step_1.run_metadata.pb": "two.txt", "tfprof_log": "three.pb"}
    write(tmp_path, {new: gzip.compress((CONV / old).read_bytes()) for old, new in names.items()})
    assert sorted(column(view("info", tmp_path)["inputs"], "format")) == ["graph", "op-log", "run-metadata"]
    assert ops("--by", "line", tmp_path) == ops("--by", "line", CONV)


def test_a_large_gzip_of_several_members_and_a_pipe(tmp_path):
    data = trace(*[op(f"n{i % 50}", "Add", i * 1000, 7) for i in range(30000)])
    write(tmp_path, {"packed": gzip.compress(data[:1000]) + gzip.compress(data[1000:]), "plain": data})
    assert ops(tmp_path / "packed")["Add"]["total_ns"] == ops(tmp_path / "plain")["Add"]["total_ns"] == 210000
    with open(tmp_path / "plain", "rb") as file:
        assert "Add,210000," in run("ops", "--csv", "/dev/stdin", stdin=file).stdout


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "the file is empty"),
        (b"epoch,loss\n1,0.5\n", "not in a format"),
        (random.Random(0).getrandbits(80000).to_bytes(10000, "little"), "not in a format"),
        (tfrecord(field(1, field(1, "an example"))), "not in a format"),
        (STEP[:1500], "byte 0: the trace is cut off"),
        (gzip.compress(STEP)[:400], "the gzip stream is cut off"),
        (gzip.compress(STEP)[:-8] + bytes(8), "the gzip stream is damaged"),
        ((CONV / "graph.pb").read_bytes()[:1001], "the graph is cut off"),
        ((CONV / "tfprof_log").read_bytes()[:1001], "the op log is cut off"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_named_file_with_nothing_usable(tmp_path, data, cause):
    done = run("report", CONV, write(tmp_path, {"bad": data}) / "bad", status=3)
    assert f"{tmp_path}/bad: " in done.stderr and cause in done.stderr and done.stdout == ""


def test_missing_paths_and_folders_without_traces(tmp_path):
    assert "No such file" in run("ops", tmp_path / "absent", status=3).stderr
    assert "no trace or graph in this folder (1 file)" in run("ops", write(tmp_path, {"notes": b"hi"}), status=3).stderr


@pytest.mark.parametrize("data", [b"", small_step(2)[:-3], b"\xff" * 40], ids=["empty", "cut", "overwritten"])
def test_a_bad_step_in_a_folder_is_left_out_with_a_warning(tmp_path, data):
    write(tmp_path, {"1.run_metadata.pb": small_step(1), "2.run_metadata.pb": data})
    assert "warning: " + str(tmp_path / "2.run_metadata.pb") in run("ops", tmp_path).stderr
    assert ops(tmp_path)["Add"]["executions"] == 1
    run("ops", "--strict", tmp_path, status=3)


def test_a_cut_after_the_timings_keeps_the_step(tmp_path):
    path = write(tmp_path, {"cut": STEP[:-100]}) / "cut"
    assert "what follows the timings is cut off" in run("steps", path).stderr
    assert view("ops", path)["summary"]["total_ns"] == view("ops", CONV)["summary"]["total_ns"]


@pytest.mark.parametrize("damaged_at", [3, 30], ids=["header", "data"])
def test_an_event_file_gives_all_its_whole_records(tmp_path, damaged_at):
    records = [bytearray(trace_event(f"step_{i}", small_step(i))) for i in range(4)]
    records[1][damaged_at] ^= 1
    write(tmp_path, {"events": EVENTS_HEADER + b"".join(records)[:-5]})
    assert column(view("steps", tmp_path)["steps"], "label") == [0, 2]
    assert f"byte {len(EVENTS_HEADER) + len(records[0])}: an event fails its checksum" in run("steps", tmp_path).stderr
    assert column(view("info", tmp_path)["inputs"], "skipped") == [2]


@pytest.mark.parametrize("data", [EVENTS_HEADER, field(1, b"")], ids=["events", "run-metadata"])
def test_a_valid_trace_with_no_events_is_explained(tmp_path, data):
    write(tmp_path, {"file": data})
    assert "no traced steps" in notes("report", tmp_path / "file")
    assert view("report", tmp_path / "file")["summary"]["span_ns"] is None


def test_skipped_records_are_counted_by_reason(tmp_path):
    rows = {"/elsewhere": [activity("x", 0, 1000)] * 2}
    write(tmp_path, {"step": trace(op("a", "Add", 0, 5), op("b", "Add", 0, -5), rows=rows), "readme": b"text"})
    reasons = {row["reason"]: row["records"] for row in view("info", tmp_path)["skipped"]}
    assert reasons == {
        "an impossible start or duration": 1,
        "on a row of an unknown kind": 2,
        "not in a format that stepscope reads": None,
    }
    assert "Skipped 3 records and 1 other file" in notes("ops", tmp_path)


def test_link_loops_pipes_and_repeated_paths(tmp_path):
    write(tmp_path, {"deep/step": small_step(1)})
    os.symlink(tmp_path, tmp_path / "deep/loop")
    os.mkfifo(tmp_path / "pipe")
    assert len(view("info", tmp_path, tmp_path / "deep/step")["inputs"]) == 1


def test_a_version_1_recording_opens():
    """tiny.py 10, recorded with --skip 2 --every 4."""
    calls = view("calls", "--strict", RECORDING)["calls"]
    assert column(calls, "kind") == ["initialize"] + ["train"] * 10
    assert (
        [call["call_index"] for call in calls if call["traced"]]
        == column(view("steps", RECORDING)["steps"], "label")
        == [2, 6]
    )
    assert view("report", RECORDING)["summary"]["parameters"] == 6
    product = ops("--by", "name", RECORDING)["MatMul"]
    assert (product["flops"], product["line"]) == (2 * (2 * 4 * 3 * 2), "tests/programs/tiny.py:11")


def test_a_copied_recording_counts_once(tmp_path):
    shutil.copytree(RECORDING, tmp_path / "copy")
    both = view("report", RECORDING, tmp_path)["summary"]
    assert (both["steps"], both["calls"]) == (2, 10)


def test_a_cut_journal_keeps_its_whole_records(tmp_path):
    [journal] = shutil.copytree(RECORDING, tmp_path / "copy").glob("*/calls.stepscope")
    data, at, call_ends = journal.read_bytes(), 24, []
    while at < len(data):
        is_call, at = data[at] == 4, at + 9 + int.from_bytes(data[at + 1 : at + 5], "little")
        call_ends += [at] * is_call
    journal.write_bytes(data[: call_ends[-1] - 1])
    assert "the last record is cut off" in run("calls", tmp_path).stderr
    assert len(view("calls", tmp_path)["calls"]) == 10


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    data = bytearray((RECORDING / "recording.stepscope").read_bytes())
    data[16] = 2
    assert "upgrade stepscope" in run("report", write(tmp_path, {"recording.stepscope": data}), status=3).stderr


@pytest.mark.parametrize("folder", [CONV, FIXTURES / "loop", RECORDING], ids=lambda path: path.name)
def test_no_damage_crashes(tmp_path, folder):
    generator = random.Random(folder.name)
    files = {path.relative_to(folder): path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}
    for _ in range(60):
        name = generator.choice(list(files))
        data = bytearray(files[name])
        if generator.random() < 0.25:
            del data[generator.randrange(len(data)) :]
        else:
            for _ in range(3):
                data[generator.randrange(len(data))] = generator.choice([0, 1, 0x7F, 0xFF, generator.randrange(256)])
        write(tmp_path, {**files, name: data})
        for command in (["report", "--all"], ["path"], ["export", "--to", "chrome", "-o", "/dev/null"]):
            assert run(*command, tmp_path, status=None).returncode in (0, 3)


@pytest.mark.parametrize(("records", "warns"), [(2**20, True), (2**20 - 1000, False)])
def test_tensorflows_cap_on_records(tmp_path, records, warns):
    row = field(1, CPU) + field(2, op("a", "Add", 0, 1)) * records
    write(tmp_path, {"step": field(1, field(1, row))})
    assert ("cap of 1,048,576 records" in run("steps", tmp_path).stderr) == warns
