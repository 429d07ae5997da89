"""The process's peak and its lines. Right values are the system's own count, and the sizes that the programs ask for.

TensorFlow's Pythons also run the program that needs only NumPy.
"""

import struct
import sys
import zlib

import pytest
from support.cli import FIXTURES, PROGRAMS, TF2_PROGRAMS, column, line_of, notes, run, view

PLAIN, EAGER = PROGRAMS / "host_memory.py", TF2_PROGRAMS / "leaky.py"
MB = 1e6


@pytest.fixture
def record(tmp_path):
    def record_program(*command, cwd=PROGRAMS, **settings):
        """Returns the recording, and the first line of the program's output."""
        done = run("record", "-o", tmp_path / "out", "--", *command, cwd=cwd, **settings)
        return tmp_path / "out", done.stdout.partition("\n")[0]

    return record_program


def sizes(memory):
    return {row["line"] or row["held_by"]: row["size_bytes"] for row in memory["host"]}


@pytest.mark.parametrize(
    ("case", "status", "held"),
    [
        ("two_arrays", 0, {"# Second array": 300, "# First array": 200}),
        ("spike", 0, {"# Spike": 120, "# Lasting": 40}),
        ("spike_of_objects", 0, {"# Many floats": 4 * (32 + 8)}),
        ("untouched", 0, {"# Touched": 150, "# Untouched": 0}),
        ("killed", -9, {"# Before the kill": 400}),
        ("threads_and_forks", 0, {"# After the forks": 100}),
    ],
)
def test_the_peak_and_its_lines(record, tf, case, status, held):
    folder, peak = record(tf, PLAIN.name, case, status=status)
    memory = view("memory", folder)
    summary, by_line = memory["summary"], sizes(memory)
    # Threads that run on after the program has printed its peak can each take two more blocks.
    later_bytes = 3 * 2 * 3 * MB if case == "threads_and_forks" else 0
    assert 0.95 * int(peak) <= summary["process_peak_bytes"] <= 1.05 * int(peak) + later_bytes
    assert summary["process_peak_line"] == memory["host"][0]["line"] == line_of(PLAIN, next(iter(held)))
    assert next(iter(held)) in memory["host"][0]["code"]
    assert sum(by_line.values()) == summary["process_peak_bytes"]
    for text, megabytes in held.items():
        assert by_line.get(line_of(PLAIN, text), 0) == pytest.approx(megabytes * MB, rel=0.1, abs=5 * MB)


def test_what_is_not_allocated_is_no_line_of_the_program(record):
    program = "import mmap, time\nm = mmap.mmap(-1, 10**8, mmap.MAP_PRIVATE)\nm[::4000] = bytes(25000)\ntime.sleep(0.1)"
    memory = view("memory", record(sys.executable, "-c", program)[0])
    assert sizes(memory)["unexplained"] == pytest.approx(100 * MB, rel=0.1)
    assert memory["summary"]["process_peak_line"] is None


def test_children_have_peaks_of_their_own(record, tf):
    folder, peak = record(tf, PLAIN.name, "children")
    memory = view("memory", folder)
    main, *loaders, started = memory["processes"]
    assert main["peak_bytes"] == memory["summary"]["process_peak_bytes"] == pytest.approx(int(peak), rel=0.05)
    assert column(loaders, "own_bytes") == pytest.approx([100 * MB] * 2, rel=0.1)
    assert column(loaders, "line") == [line_of(PLAIN, "# In a loader")] * 2
    assert started["peak_bytes"] < 50 * MB  # Its ru_maxrss is its parent's 300 MB.
    assert "other processes hold" in memory["summary"]["headline"]


def test_a_peak_near_the_limit_is_a_finding_at_its_line(record, tf):
    folder, _ = record(tf, PLAIN.name, "two_arrays")
    finding = view("advise", "--memory-limit", "550M", folder)["advice"][0]
    assert (finding["rule"], finding["line"]) == ("memory-full", line_of(PLAIN, "# Second array"))
    assert "batch" not in finding["fix"]
    assert "memory-full" not in column(view("advise", "--memory-limit", "2G", folder)["advice"], "rule")


def test_a_peak_in_loading_heads_the_report(record, tf):
    folder, peak = record(tf, "fat_load.py")
    summary, line = view("memory", folder)["summary"], line_of(PROGRAMS / "fat_load.py", "# The peak")
    assert summary["process_peak_bytes"] == summary["used_bytes"] == pytest.approx(int(peak), rel=0.05)
    assert summary["process_peak_line"] == line and line in summary["headline"]
    assert "not the bottleneck" not in summary["headline"] and "batch" not in summary["headline"]
    assert "The process peaks at" in run("report", folder).stdout
    assert view("leaks", folder)["leaks"] == []


def test_a_recording_with_no_samples_says_what_it_lacks():
    memory = view("memory", FIXTURES / "recording-v1")
    summary = memory["summary"]
    assert (summary["process_peak_bytes"], summary["process_peak_line"], memory["host"]) == (None, None, [])
    assert "unknown" in summary["headline"] and "batch" not in summary["headline"]
    assert "lacks the process's peak" in "".join(memory["notes"])


def assert_leaks_at(folder, line):
    [leak] = view("leaks", folder)["leaks"]
    assert (leak["kind"], leak["line"], leak["matters"]) == ("process", line, True)
    first = view("advise", folder)["advice"][0]
    assert (first["rule"], first["line"]) == ("memory-leak", line)
    return leak


@pytest.mark.parametrize(
    ("case", "text", "megabytes"),
    [
        ("leak_arrays", "# Keeps arrays", 150),
        ("leak_in_one_line", "# The only line", 100),
        ("leak_objects", "# Keeps objects", 150 * 3000 * (50 + 64 + 32 + 64) / MB),  # An entry, tuple, int and str.
        ("leak_recycled", "# Keeps small dicts", 0.6 * (192 + 32 + 8)),  # A dict, an int and a place in the list.
    ],
)
def test_a_leak_with_no_calls(record, tf2, case, text, megabytes):
    leak = assert_leaks_at(record(tf2, PLAIN.name, case)[0], line_of(PLAIN, text))
    assert leak["taken_bytes"] == pytest.approx(megabytes * MB, rel=0.3) and leak["growth_per_step"] is None


def test_a_late_import_does_not_hide_a_leak(record, tf2, tmp_path):
    libraries = tmp_path / "site-packages"
    libraries.mkdir()
    (libraries / "heavy.py").write_text("import time; time.sleep(3)")
    (libraries / "brief.py").write_text("import time; time.sleep(0.15)")
    (tmp_path / "late.py").write_text(
        "import time, heavy\n"
        "kept = []\n"
        "for _ in range(100):\n"
        "    time.sleep(0.02)\n"
        "    kept.append(b'x' * 1_000_000)\n"
        "import brief\n"
    )
    [leak] = view("leaks", record(tf2, "late.py", cwd=tmp_path, env={"PYTHONPATH": libraries})[0])["leaks"]
    assert leak["line"] == "late.py:5" and leak["taken_bytes"] == pytest.approx(100 * MB, rel=0.1)


@pytest.mark.parametrize("case", ["bounded", "load_then_work", "one_long_statement", "one_large_array"])
def test_growth_that_is_no_leak(record, tf2, case):
    assert view("leaks", record(tf2, PLAIN.name, case)[0])["leaks"] == []


@pytest.mark.parametrize(
    ("sort", "text", "uses_pool"),
    [
        ("eager", "# An eager", 0),
        ("eager", "# An eager", 1),
        ("results", "# A function's", 1),
        ("numpy", "# An array", 0),
    ],
)
def test_a_leak_in_tensorflow_2(record, tf2, sort, text, uses_pool):
    folder, _ = record(tf2, EAGER.name, sort, cwd=TF2_PROGRAMS, env={"TF_ENABLE_ONEDNN_OPTS": uses_pool})
    assert assert_leaks_at(folder, line_of(EAGER, text))["taken_bytes"] == pytest.approx(150 * MB, rel=0.1)


def test_batches_from_the_background_get_no_wrong_line(record, tf2):
    [leak] = view("leaks", record(tf2, EAGER.name, "batches", cwd=TF2_PROGRAMS)[0])["leaks"]
    assert leak["line"] in (None, line_of(EAGER, "# A batch"))


def snapshot(resident=10**6, mapped=0, changes=b""):
    return struct.pack("<qqq", 1, resident, mapped) + changes


@pytest.mark.parametrize(
    ("kind", "contents"),
    [
        (12, struct.pack("<q", -1)),
        (13, struct.pack("<III", 0, 0, 0)),
        (13, struct.pack("<III", 1, 10**6, 0)),
        (13, struct.pack("<II", 1, 0)),
        (14, snapshot(resident=2**50)),
        (14, snapshot(mapped=10**7)),
        (14, snapshot(changes=struct.pack("<IIq", 0, 1, 1))),
        (14, snapshot(changes=struct.pack("<IIq", 10**6, 1, 1))),
        (14, snapshot(changes=struct.pack("<IIq", 1, 2**31, 1))),
        (14, snapshot(changes=struct.pack("<IIq", 1, 1, -1))),
        (14, snapshot(changes=struct.pack("<IIqI", 1, 1, 10**12, 1))),
    ],
)
def test_a_damaged_record_is_not_used(record, kind, contents):
    folder, _ = record(sys.executable, "-c", "kept = b'x' * 10**7")
    whole = view("memory", folder)
    [samples] = folder.glob("*/samples.stepscope")
    framed = struct.pack("<BI", kind, len(contents)) + contents
    samples.write_bytes(samples.read_bytes() + framed + struct.pack("<I", zlib.crc32(framed)))
    assert "damaged" in notes("memory", folder)
    assert view("memory", folder)["host"] == whole["host"] != []


def test_a_program_may_stop_tracemalloc_while_lines_are_looked_up(record, tmp_path):
    (tmp_path / "traced.py").write_text(
        """import threading, time, tracemalloc
def spin():
    while True: [i for i in range(1000)]
threading.Thread(target=spin, daemon=True).start()
for line in range(150):
    tracemalloc.start()
    exec(compile("\\n" * line + "time.sleep(0.004)", __file__, "exec"))
    tracemalloc.stop()
print("alive")"""
    )
    assert record(sys.executable, tmp_path / "traced.py")[1] == "alive"
