"""Input beyond the limits, and files that change while they are read."""

import os
import resource
import signal
import subprocess
import zlib
from pathlib import Path

import pytest
from support.cli import FIXTURES, STEPSCOPE, column, environment, execute, ops, run, view
from support.jobs import MS, process
from support.synthetic import EVENTS_HEADER, field, node, op, trace, trace_event, varint, write

IS_SANITIZED = b"__asan_init" in Path(STEPSCOPE).read_bytes()
STEP = trace(op("a", "Neg", 0, 1000))


def capped(*arguments):
    """The message of a run that must be refused within 1 GB and 20 s of CPU time."""

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        if not IS_SANITIZED:  # ASan reserves terabytes, and has a cap of its own.
            resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))

    options = {"ASAN_OPTIONS": "exitcode=99:hard_rss_limit_mb=1000:quarantine_size_mb=16"}
    return run(*arguments, status=3, preexec_fn=cap, env=options).stderr


def packed(head, filler, megabytes, tail=b""):
    """Members of a gzip file simply follow one another."""

    def member(data):
        packer = zlib.compressobj(9, wbits=31)
        return packer.compress(data) + packer.flush()

    return member(head) + member(filler * 10**6) * megabytes + member(tail)


def test_a_file_that_unpacks_too_far(tmp_path):
    path = tmp_path / "step.gz"
    path.write_bytes(packed(STEP + varint(9 << 3 | 2) + varint(1400 * 10**6), b"\0", 1400))
    message = capped("ops", path)
    assert str(path) in message and "unpacks to over 256 MB" in message and "--limit-factor" in message


def test_files_of_tiny_records_are_not_all_decoded_at_once(tmp_path):
    """Decoded whole, these would take a gigabyte."""
    crowded = field(1, field(1, field(1, "/odd") + field(2, b"") * 300_000))
    write(tmp_path, {"step": STEP, **{f"crowded_{number}": crowded for number in range(32)}})
    env = environment(ASAN_OPTIONS="exitcode=99:quarantine_size_mb=16")
    with subprocess.Popen([STEPSCOPE, "steps", "--jobs", "8", tmp_path], stdout=subprocess.DEVNULL, env=env) as process:
        _, status, used = os.wait4(process.pid, 0)
    assert status == 0 and used.ru_maxrss < 700_000


def test_a_timeline_that_unpacks_too_far_until_the_limit_is_raised(tmp_path):
    path = tmp_path / "timeline.json.gz"
    timeline = zlib.decompress((FIXTURES / "formats/timeline.json.gz").read_bytes(), 31).rstrip()
    path.write_bytes(packed(timeline[:-1], b" ", 260, b"}"))
    assert "--limit-factor" in capped("ops", "--strict", path)
    assert ops("--strict", "--limit-factor", "2", path) == ops(FIXTURES / "formats/timeline.json.gz")


@pytest.mark.parametrize(
    ("head", "down", "up", "tail"),
    [
        ('node { name: "a" op: "Const"\n', "x {", "}", "}"),
        ('{"node": [{"op": "Const", "name": "a", "x": ', '{"x": ', "}", "}]}"),
    ],
    ids=["text", "json"],
)
def test_nesting(tmp_path, head, down, up, tail):
    def nested(depth):
        (tmp_path / "graph").write_text(head + down * depth + ("1" if ":" in down else "") + up * depth + tail)
        return tmp_path / "graph"

    run("info", "--strict", nested(90))
    assert "nested over 100 deep. --limit-factor" in capped("info", nested(10**6))
    run("info", "--strict", "--limit-factor", "3", nested(250))


@pytest.mark.parametrize(
    "contents", [lambda name: trace(op(name, "Neg", 0, 1000)), lambda name: node(name, "Const")], ids=["trace", "graph"]
)
def test_a_long_name(tmp_path, contents):
    path = tmp_path / "input"
    path.write_bytes(contents("s/" * 32_768))
    run("report", "--strict", path)
    path.write_bytes(contents("s/" * 32_768 + "x"))
    message = capped("report", path)
    assert f"{path}: a name has 65,537 bytes" in message and "--limit-factor" in message and len(message) < 1000
    run("report", "--strict", "--limit-factor", "2", path)


def change_while_read(tmp_path, change):
    """Runs `steps` on a large event file, and calls `change` while the program is stopped with the file mapped."""
    path = tmp_path / "events.out.tfevents.1"
    one = trace_event("step1", STEP, 1)
    padding = trace_event("nothing", field(9, b"x" * 500))
    path.write_bytes(EVENTS_HEADER + one + padding * 5000)
    stopper = tmp_path / "stop_on_map.so"
    execute("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", stopper, Path(__file__).with_name("stop_on_map.c"))
    env = environment(LD_PRELOAD=stopper, ASAN_OPTIONS="exitcode=99:verify_asan_link_order=0")
    pipe = subprocess.PIPE
    with subprocess.Popen([STEPSCOPE, "steps", path], stdout=pipe, stderr=pipe, text=True, env=env) as process:
        assert os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code == os.CLD_STOPPED
        change(path)
        process.send_signal(signal.SIGCONT)
        printed, message = process.communicate()
    return process.returncode, printed, message


def test_a_file_that_shrinks_while_it_is_read(tmp_path):
    status, printed, message = change_while_read(tmp_path, lambda path: os.truncate(path, 1000))
    assert (status, printed) == (3, "") and "events.out.tfevents.1: it shrank" in message


def test_a_file_that_grows_is_read_as_it_was(tmp_path):
    def grow(path):
        with open(path, "ab") as file:
            file.write(trace_event("step2", trace(op("a", "Neg", 10**9, 1000)), 2)[:-9])

    status, printed, message = change_while_read(tmp_path, grow)
    assert (status, message) == (0, "") and printed.count("1.00 µs") == 1


@pytest.mark.parametrize(
    "words", ["ops --by name", "calls --json", "export --to chrome -o -", "sql select*from(calls)"]
)
def test_a_closed_pipe_ends_it_quietly_and_a_full_disk_loudly(words):
    command = [STEPSCOPE, *words.split(), "--example"]
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=environment())
    os.close(writer)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")
    with open("/dev/full", "wb") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, env=environment())
    assert done.returncode == 3 and b"No space left" in done.stderr


@pytest.mark.parametrize("start, wall", [(2**62, MS), (9 * MS, 2**62)])
def test_a_call_at_an_impossible_time_counts_as_damage(tmp_path, start, wall):
    write(tmp_path, process("main", [(0, MS, None), (2 * MS, MS, None), (start, wall, None)]))
    assert "a record is damaged" in run("calls", tmp_path).stderr
    assert column(view("calls", "--all", tmp_path)["calls"], "wall_ns") == [MS, MS]
