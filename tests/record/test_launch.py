"""Starting and supervising a program. None of this needs TensorFlow."""

import os
import resource
import signal
import subprocess
import sys

import pytest
from stepscope_recorder.core import limits
from support.cli import STEPSCOPE, environment, execute, run


def record(folder, code, *flags, **options):
    return run("record", "-o", folder, "--", sys.executable, *flags, "-c", code, **options)


def test_streams_arguments_and_status_are_the_programs(tmp_path):
    code = "import sys; print(sys.stdin.read(), sys.argv[1:]); sys.exit(7)"
    done = run("record", "-o", tmp_path, sys.executable, "-c", code, "--json", "a b", input="hello", status=7)
    assert done.stdout == "hello ['--json', 'a b']\n"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGPIPE])
def test_it_ends_by_the_same_signal_as_its_program(tmp_path, number):
    done = run("record", "-o", tmp_path, "--", "sh", "-c", f"kill -{number:d} $$", status=-number)
    assert "the recording is in" in done.stderr


def test_inherited_signal_settings_are_untouched(tmp_path):
    def ignore_and_block():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    program = ["grep", "-E", "Sig(Blk|Ign)", "/proc/self/status"]
    recorded = run("record", "-o", tmp_path, "--", *program, preexec_fn=ignore_and_block)
    assert recorded.stdout == execute(*program, preexec_fn=ignore_and_block).stdout


AWAIT_BYTECODE = """
import importlib.util, os, time, stepscope_recorder
hooks = importlib.util.cache_from_source(stepscope_recorder.PACKAGE_FOLDER + "/tf1/hooks.py")
while not os.path.exists(hooks):
    time.sleep(0.01)
"""


@pytest.mark.skipif(limits.cores() < 2, reason="needs a spare core")
def test_the_recorder_is_compiled_beside_the_program_and_leaves_nothing(tmp_path):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    record(tmp_path / "out", AWAIT_BYTECODE, env={"TMPDIR": temporary, "PYTHONPYCACHEPREFIX": None}, timeout=60)
    assert list(temporary.iterdir()) == []


def test_no_bytecode_goes_to_the_users_cache(tmp_path):
    record(tmp_path / "out", "import time; time.sleep(0.3)", env={"PYTHONPYCACHEPREFIX": tmp_path / "cache"})
    assert not (tmp_path / "cache").exists()


def test_a_script_named_python_runs_once(tmp_path):
    script = tmp_path / "python3"
    script.write_text(f"#!/bin/sh\necho ran >> {tmp_path}/log\nsleep 0.1\n")
    script.chmod(0o755)
    run("record", "-o", tmp_path / "out", "--", "python3", env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert (tmp_path / "log").read_text() == "ran\n"


COUNT_SIGNALS = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN, signal.SIGRTMAX])
print(flush=True)
count = 0
while signal.sigwait([signal.SIGRTMIN, signal.SIGRTMAX]) == signal.SIGRTMIN:
    count += 1
    print(flush=True)
print(count)
"""


def start(tmp_path, code):
    command = [STEPSCOPE, "record", "-o", tmp_path / "out", "--", sys.executable, "-c", code]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True, "start_new_session": True}
    process = subprocess.Popen(command, env=environment(TMPDIR=tmp_path), **options)
    process.stdout.readline()
    return process


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_exactly_once(tmp_path, send):
    """Real-time signals queue up and arrive lowest first, so a second copy would be counted."""
    with start(tmp_path, COUNT_SIGNALS) as process:
        send(process.pid, signal.SIGRTMIN)
        process.stdout.readline()
        os.kill(process.pid, signal.SIGRTMAX)
        assert process.stdout.read() == "1\n"


def test_killing_stepscope_kills_the_program(tmp_path):
    with start(tmp_path, "import time; print(flush=True); time.sleep(30); print('survived')") as process:
        process.kill()
        assert process.stdout.read() == ""


@pytest.mark.parametrize("has_own", [True, False])
def test_sys_path_and_own_sitecustomize_are_as_without_us(tmp_path, has_own):
    if has_own:
        (tmp_path / "sitecustomize.py").write_text("print('own ran')")
    code = "import sys; print(sys.path, getattr(sys.modules.get('sitecustomize'), '__file__', None))"
    env = {"PYTHONPATH": tmp_path if has_own else None}
    plain = execute(sys.executable, "-c", code, env=env)
    assert ("own ran" in plain.stdout) == has_own
    assert record(tmp_path / "out", code, env=env).stdout == plain.stdout


def test_an_earlier_recording_is_never_overwritten(tmp_path):
    record(tmp_path, "pass")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.stepscope")}
    second = record(tmp_path, "print('ran')", status=3)
    assert "never overwritten" in second.stderr and second.stdout == ""
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.stepscope")} == before


def test_each_default_folder_is_new_and_nothing_else_is_left(tmp_path):
    for _ in range(3):
        run("record", "--", "true", cwd=tmp_path, env={"TMPDIR": tmp_path})
    assert len(list(tmp_path.iterdir())) == len(list(tmp_path.glob("stepscope-2*/recording.stepscope"))) == 3


def test_a_missing_program_leaves_no_recording(tmp_path):
    assert "cannot run 'no-such-program'" in run("record", "--", "no-such-program", cwd=tmp_path, status=127).stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("limit", [0, 2000], ids=["for-the-manifest", "for-the-recorder"])
def test_with_no_room_at_all_the_program_still_runs(tmp_path, limit):
    done = record(
        tmp_path / "out", "print('ran')", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    )
    assert done.stdout == "ran\n" and "runs unrecorded" in done.stderr


@pytest.mark.parametrize(
    ("flags", "cause"), [([], "never imported TensorFlow"), (["-E"], "python -E, -I and -S ignore")]
)
def test_an_empty_recording_says_why(tmp_path, flags, cause):
    assert cause in record(tmp_path, "pass", *flags).stderr
    assert cause in run("report", tmp_path).stdout


def test_an_old_python_runs_unrecorded(python27, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print 'own ran'")
    done = run("record", "-o", tmp_path / "out", "--", python27, "-c", "print 'ran'", env={"PYTHONPATH": tmp_path})
    assert done.stdout == "own ran\nran\n"
    assert "needs Python 3.6" in done.stderr and "older than 3.6" in done.stderr


def test_ctrl_c_ends_a_shell_loop(tmp_path):
    code = "import signal, time; signal.signal(2, signal.SIG_DFL); print(flush=True); time.sleep(30)"
    loop = f'for i in 1 2; do "$0" record -- "$1" -c "{code}"; echo went on; done'
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    command = ["bash", "-c", loop, STEPSCOPE, sys.executable]
    with subprocess.Popen(command, env=environment(), cwd=tmp_path, **options) as shell:
        shell.stdout.readline()
        os.killpg(shell.pid, signal.SIGINT)
        printed, report = shell.communicate()
    assert (shell.returncode, printed) == (-signal.SIGINT, "") and "the recording is in" in report


@pytest.mark.parametrize(
    ("package", "code", "status", "cause"),
    [
        ("import missing_part", "import tensorflow", 1, "stopped by ModuleNotFoundError while importing tensorflow"),
        ("", "import tensorflow, not_there", 1, "stopped by ModuleNotFoundError while importing not_there"),
        ("import os; os.kill(os.getpid(), 4)", "import tensorflow", -4, "signal 4 while importing tensorflow"),
        ("1 / 0", "try: import tensorflow\nexcept Exception: pass", 0, "importing tensorflow failed"),
    ],
)
def test_an_import_that_crashed_is_named(tmp_path, package, code, status, cause):
    (tmp_path / "tensorflow.py").write_text(package)
    done = record(tmp_path / "out", code, cwd=tmp_path, status=status)
    own_errors, report = done.stderr.split("\nstepscope: the ")
    assert own_errors == execute(sys.executable, "-c", code, cwd=tmp_path, status=status).stderr
    assert cause in report and "never imported" not in report


def test_a_recorder_that_cannot_start_says_so(tmp_path):
    spoil = 'echo "1 / 0" >> "${PYTHONPATH%%:*}/stepscope_recorder/storage/manifest.py"; exec "$0" -c "print(7)"'
    done = run("record", "-o", tmp_path, "--", "sh", "-c", spoil, sys.executable)
    assert done.stdout == "7\n" and "the recorder could not start: ZeroDivisionError" in done.stderr
