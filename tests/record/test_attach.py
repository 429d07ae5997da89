"""`attach` records programs that are under way, and leaves them as they were."""

import contextlib
import json
import os
import signal
import sys
import time
from pathlib import Path

import pytest
from support.attaching import (
    JOINED,
    ask,
    assert_results_unchanged,
    attach,
    start_attach,
    started,
    status_of,
    threads_and_files,
    wait_until,
)
from support.cli import STEPSCOPE, column, execute, line_of, notes, view

pytestmark = [pytest.mark.usefixtures("gdb"), pytest.mark.long]


def lines_in(rows):
    return {os.path.basename(row["line"] or "") for row in rows}


def record_until(program, folder, condition, **options):
    """A busy machine can need any time for that."""
    attacher = start_attach(program, folder, **options)
    assert "recording process" in attacher.stderr.readline()
    wait_until(lambda: time.sleep(0.3) or condition())
    attacher.send_signal(signal.SIGINT)
    report, messages = attacher.communicate()
    assert attacher.returncode == 0 and "the program goes on;" in messages
    return report


def kinds_so_far(folder):
    return json.loads(execute(STEPSCOPE, "info", "--json", folder, status=None).stdout or "{}").get("kinds", [])


def traced_kinds(folder):
    return [kind for kind in kinds_so_far(folder) if kind["steps"] > 1]


@pytest.fixture(scope="module")
def other_build(tmp_path_factory):
    """It differs in one comment of the recorder's."""
    program, path = Path(STEPSCOPE).read_bytes(), tmp_path_factory.mktemp("other") / "stepscope"
    assert b"One attachment, on a thread" in program
    path.write_bytes(program.replace(b"One attachment, on a thread", b"An  attachment, on a thread"))
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    ("python", "mode", "calls", "op"),
    [
        ("tf", "session", ["the saved run", "the saved callable", "the plain run"], "the product"),
        ("tf", "keras", ["the fit"], "the fit"),
        ("tf2", "function", ["# the iterator", "numpy())  # the function"], "the function's product"),
        ("tf2", "keras", ["the fit"], "the fit"),
        ("tf24", "keras", ["the fit"], "the fit"),
    ],
)
def test_what_exists_already_is_recorded_and_left_as_it_was(request, tmp_path, other_build, python, mode, calls, op):
    with started(request.getfixturevalue(python), JOINED, mode) as program:
        before, (_, files) = ask(program, signal.SIGUSR2), threads_and_files(program.pid)
        first = tmp_path / "first"
        report = record_until(program, first, lambda: len(traced_kinds(first)) >= len(calls))
        assert "The run was joined" in report
        assert lines_in(traced_kinds(first)) == {line_of(JOINED, text) for text in calls}
        assert line_of(JOINED, op) in lines_in(view("ops", "--by", "line", "--top", 0, first)["ops"])
        phases = set(column(view("phases", first)["phases"], "phase"))
        assert "train" in phases and not phases & {"import", "load"}

        record_until(program, tmp_path / "second", lambda: kinds_so_far(tmp_path / "second"), build=other_build)
        record_until(program, tmp_path / "third", lambda: kinds_so_far(tmp_path / "third"))
        for folder in ("second", "third"):
            assert view("calls", tmp_path / folder)["calls"] and "stopped early" not in notes("info", tmp_path / folder)
        assert ask(program, signal.SIGUSR2) == before
        assert threads_and_files(program.pid)[1] == files
        assert_results_unchanged(program)


@pytest.mark.parametrize("python", [None, "tf_on_python36", "tf", "tf24", "tf2"])
def test_each_python_with_one_busy_thread(request, tmp_path, python):
    with started(request.getfixturevalue(python) if python else sys.executable, JOINED, "python") as program:
        before, outside = ask(program, signal.SIGUSR2), threads_and_files(program.pid)
        for folder in ("first", "second"):
            attach(program, tmp_path / folder)
            slowest = view("phases", tmp_path / folder)["lines"][0]
            assert slowest["line"].endswith(line_of(JOINED, "the arithmetic")) and "math.sin" in slowest["code"]
            wait_until(lambda: threads_and_files(program.pid) == outside)
        assert ask(program, signal.SIGUSR2) == before
        libraries = {line.split()[5] for line in open(f"/proc/{program.pid}/maps") if "injected.so" in line}
        assert len(libraries) == 1
        assert_results_unchanged(program)


MAKES_DATASETS = """
import tensorflow as tf
sess, one = tf.Session(), tf.constant(1)
print("ready", flush=True); input()
print(sess.run(tf.data.Dataset.range(5, 9).batch(2).make_one_shot_iterator().get_next()).tolist(), flush=True)
"""


def test_an_old_tensorflow_can_still_make_datasets_afterwards(tmp_path, tf110):
    with started(tf110, "-c", MAKES_DATASETS) as program:
        attach(program, tmp_path)
        assert program.communicate("\n")[0] == "[5, 6]\n"


TURNS_EAGER = """
import tensorflow as tf
before = tf.GradientTape.gradient
print("ready", flush=True); input()
tf.enable_eager_execution()
for _ in range(2):
    print(tf.GradientTape.gradient is before, flush=True); input()
"""


def test_hooks_that_the_program_brings_about_are_taken_out_too(tmp_path, tf):
    with started(tf, "-c", TURNS_EAGER) as program:
        attacher = start_attach(program, tmp_path)
        attacher.stderr.readline()
        wait_until(lambda: any(path.stat().st_size for path in tmp_path.glob("*/samples.stepscope")))
        print(file=program.stdin, flush=True)
        assert program.stdout.readline() == "False\n"
        attacher.terminate()
        attacher.communicate()
        assert program.communicate("\n\n")[0] == "True\n"


def test_the_room_that_is_kept_for_a_last_error_is_given_back(tmp_path):
    with started(sys.executable, "-c", "import re; print('ready', flush=True); input()") as program:
        attacher = start_attach(program, tmp_path)
        attacher.stderr.readline()
        wait_until(lambda: any(path.stat().st_size for path in tmp_path.glob("*/samples.stepscope")))
        joined_kib = int(status_of(program.pid, "VmData"))
        attacher.terminate()
        attacher.communicate()
        # It is in two parts, of 4 and 2 MiB. Python's heap moves by a little meanwhile.
        wait_until(lambda: int(status_of(program.pid, "VmData")) <= joined_kib - 5 * 1024)


def test_earlier_memory_has_no_line_and_no_peak(tmp_path):
    script = tmp_path / "grows.py"
    script.write_text(
        "import sys\n"
        "len(b'x' * 400_000_000)\n"
        "old = b'x' * 60_000_000\n"
        "print('ready', flush=True); input()\n"
        "new = b'x' * 30_000_000\n"
        "print('done', flush=True); input()\n"
    )
    with started(sys.executable, script, cwd=tmp_path) as program:
        attacher = start_attach(program, tmp_path / "out")
        attacher.stderr.readline()
        wait_until(lambda: any(path.stat().st_size for path in tmp_path.glob("out/*/samples.stepscope")))
        print(file=program.stdin, flush=True)
        program.stdout.readline()
        attacher.terminate()
        attacher.communicate()
    memory = view("memory", tmp_path / "out")
    assert 90e6 < memory["summary"]["process_peak_bytes"] < 150e6
    sizes = {row["line"]: row["size_bytes"] for row in memory["host"]}
    assert sizes["grows.py:5"] == pytest.approx(30e6, rel=0.05) and "grows.py:3" not in sizes


WAITS = """
import ctypes, json, select, signal, socket, struct, threading, time
libc, results = ctypes.CDLL(None, use_errno=True), {}
seconds, poller, (ours, _) = (ctypes.c_long * 2)(3, 0), select.epoll(), socket.socketpair()
ours.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 3, 0))
room = ctypes.create_string_buffer(128)
calls = {
    "epoll_wait": lambda: libc.epoll_wait(poller.fileno(), room, 1, 3000),
    "sigtimedwait": lambda: libc.sigtimedwait(room, None, seconds),
    "recv": lambda: libc.recv(ours.fileno(), room, 1, 0),
    "poll": lambda: libc.poll(None, 0, 3000),
    "nanosleep": lambda: libc.nanosleep(seconds, None),
}
def wait(name):
    began = time.monotonic()
    results[name] = [calls[name](), ctypes.get_errno(), time.monotonic() - began >= 2.9]
threads = [threading.Thread(target=wait, args=[name]) for name in calls if name != "nanosleep"]
for thread in threads: thread.start()
print("ready", flush=True)
wait("nanosleep")
for thread in threads: thread.join()
print(json.dumps(results), flush=True)
input()
"""


def test_native_waits_are_not_cut_short(tmp_path):
    with started(sys.executable, "-c", WAITS) as program:
        attach(program, tmp_path)
        done, timed_out = [0, 0, True], [-1, 11, True]  # EAGAIN, where an interruption gives EINTR.
        expected = {"epoll_wait": done, "poll": done, "nanosleep": done, "sigtimedwait": timed_out, "recv": timed_out}
        assert json.loads(program.stdout.readline()) == expected


def code_of(pid):
    """The instructions of the loader, where a debugger puts its first breakpoint, without the padding after them."""
    [span] = [line.split()[0] for line in open(f"/proc/{pid}/maps") if "/ld-" in line and "r-xp" in line]
    start, end = (int(address, 16) for address in span.split("-"))
    with open(f"/proc/{pid}/mem", "rb") as memory:
        return os.pread(memory.fileno(), end - start - 4096, start)


def is_group_alive(leader):
    """gdb leads one, with the children that it tries the kernel out on."""
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            state, _, group = path.read_text().rpartition(")")[2].split()[:3]
            if int(group) == leader and state != "Z":
                return True
    return False


def wait_for_tracer(program, attacher):
    while attacher.poll() is None and status_of(program.pid, "TracerPid") == "0":
        pass
    return int(status_of(program.pid, "TracerPid"))


@pytest.mark.parametrize("victims", ["attach", "gdb", "attach gdb"])
def test_a_kill_at_any_moment_leaves_the_program_running(tmp_path, victims):
    with started(sys.executable, JOINED, "python") as program:
        before, outside, code = ask(program, signal.SIGUSR2), threads_and_files(program.pid), code_of(program.pid)
        for number, delay in enumerate([0, 0.001, 0.003, 0.006, 0.012, 0.05, 0.3]):
            attacher = start_attach(program, tmp_path / str(number), 0.4, TMPDIR=tmp_path)
            gdb = wait_for_tracer(program, attacher)
            time.sleep(delay)
            if "gdb" in victims and gdb and status_of(program.pid, "TracerPid") == str(gdb):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(gdb, signal.SIGKILL)
            if "attach" in victims:
                attacher.kill()
            attacher.communicate()
            assert ask(program, signal.SIGUSR2)
            wait_until(lambda gdb=gdb: not gdb or not is_group_alive(gdb))
            wait_until(lambda: status_of(program.pid, "TracerPid") == "0" and threads_and_files(program.pid) == outside)
        assert ask(program, signal.SIGUSR2) == before and code_of(program.pid) == code
        assert_results_unchanged(program)


def test_the_recorder_leaves_and_tidies_up_after_a_kill(tmp_path):
    with started(sys.executable, JOINED, "python") as program:
        outside = threads_and_files(program.pid)
        attacher = start_attach(program, tmp_path / "out", TMPDIR=tmp_path)
        attacher.stderr.readline()
        wait_until(lambda: list(tmp_path.glob("out/*/samples.stepscope")))
        assert f"already, in {tmp_path / 'out'}." in attach(program, tmp_path / "other", status=3).stderr
        attacher.kill()
        attacher.communicate()
        wait_until(lambda: threads_and_files(program.pid) == outside)
    assert os.listdir(tmp_path) == ["out"]
    assert view("phases", tmp_path / "out")["lines"]


FORKS = """
import os, sys
exit_before = os._exit
print("ready", flush=True); input()
if os.fork() == 0:
    print(os._exit is exit_before, len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd")), flush=True)
    os._exit(0)
os.wait()
"""


def test_a_child_is_left_alone_and_the_program_may_end(tmp_path):
    with started(sys.executable, "-c", FORKS) as program:
        attacher = start_attach(program, tmp_path)
        attacher.stderr.readline()
        wait_until(lambda: list(tmp_path.glob("*/samples.stepscope")))
        assert program.communicate("\n")[0] == "True 1 4\n" and program.returncode == 0
        report, messages = attacher.communicate()
    assert attacher.returncode == 0 and "the program has ended" in messages and "ended meanwhile" in report
    assert len(list(tmp_path.glob("*/samples.stepscope"))) == 1


TRACEMALLOC = """
import sys, time, tracemalloc
def spin():
    until = time.monotonic() + 0.004
    while time.monotonic() < until: pass
print("ready", flush=True)
while True:
    tracemalloc.start(); spin()
    if sys.argv[1] == "stops": tracemalloc.stop(); spin()
    else: time.sleep(0.001)
"""


def test_a_program_may_stop_tracemalloc_as_it_is_joined(tf, tmp_path):
    (tmp_path / "traced.py").write_text(TRACEMALLOC)
    for attempt in range(12):
        with started(tf, tmp_path / "traced.py", "stops") as program:
            attach(program, tmp_path / str(attempt), seconds=0.1)
            assert program.poll() is None


@pytest.mark.parametrize("python", ["tf_on_python36", "tf", "tf215", "tf2"])
def test_a_program_that_keeps_tracemalloc_on_is_joined_in_full(request, python, tmp_path):
    with started(request.getfixturevalue(python), "-c", TRACEMALLOC, "goes on") as program:
        outside = threads_and_files(program.pid)
        attach(program, tmp_path)
        wait_until(lambda: threads_and_files(program.pid) == outside)
    assert view("phases", tmp_path)["lines"] and "could not get Python's lock" not in notes("phases", tmp_path)
