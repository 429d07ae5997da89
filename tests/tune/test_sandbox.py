"""Trials leave the user's files alone, and still see their own. None of this needs TensorFlow."""

import os
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

import pytest
from support.cli import STEPSCOPE, environment, execute, run
from support.tuning import TUNED, state_of, tune


def make_files(folder):
    (folder / "d" / "d").mkdir(parents=True)
    (folder / "e").mkdir()
    for name in ("a", "d/a", "d/b", "d/d/a"):
        (folder / name).write_text(f"the user's {name}")
    (folder / "l").symlink_to("d")
    (folder / "m").symlink_to(folder / "d" / "a")
    return folder


@pytest.fixture
def work(tmp_path):
    folder = make_files(tmp_path / "work")
    before = state_of(folder)
    yield folder
    assert state_of(folder) == before


def in_python(code):
    return sys.executable, "-c", textwrap.dedent(code)


@pytest.mark.parametrize("seed", range(12))
def test_a_trial_sees_what_a_real_run_would(work, tmp_path, seed):
    real = make_files(tmp_path / "real")
    (tmp_path / "expected").write_text(execute(sys.executable, TUNED / "file_games.py", seed, cwd=real).stdout)
    assert sorted(path.name for path in real.rglob("*")) != sorted(path.name for path in work.rglob("*"))
    tune(tmp_path / "out", sys.executable, TUNED / "file_games.py", seed, tmp_path / "expected", cwd=work)


def test_shells_and_their_tools_are_contained_too(work, tmp_path):
    script = """set -e
        rm -rf d; mkdir -p d/new; cp a d/new/b; echo more >>a; mv e f; ln a g; sed -i s/more/less/ a; touch m
        chmod -R 700 .; tar cf all.tar d; (cd d/new; test "$(pwd -P)" = "$0/d/new"); env -i /bin/sh -c 'echo x >h'
        printf '#!/bin/sh\\nexit 7' >run; chmod +x run; ./run || test $? = 7
        ln -s /dev/stdout out; echo to the log >out
        test "$(echo *)" = "a all.tar d f g h l m out run"; grep -q less a"""
    tune(tmp_path / "out", "bash", "-c", script, work, cwd=work)


def test_a_descriptor_that_only_reads_changes_nothing(work, tmp_path):
    code = """
        import os
        file = os.open("a", os.O_RDONLY)
        os.fchmod(file, 0o600)
        os.utime(file, (1, 1))
        open(f"/proc/self/fd/{file}", "w").write("through proc")
        os.close(os.open("d", os.O_TMPFILE | os.O_WRONLY))"""
    tune(tmp_path / "out", *in_python(code), cwd=work)


def test_a_descriptor_that_tune_was_given_is_not_passed_on(work, tmp_path):
    with open(work / "a", "a") as file:
        command = [STEPSCOPE, "tune", "-o", tmp_path / "out", "--", "sh", "-c", f"! echo x >/dev/fd/{file.fileno()}"]
        subprocess.run(command, pass_fds=[file.fileno()], env=environment(), check=True, capture_output=True)


def test_sockets_semaphores_and_databases_work(work, tmp_path):
    code = """
        import multiprocessing, sqlite3
        with multiprocessing.Manager() as manager, multiprocessing.Pool(2) as pool:
            assert list(manager.list(pool.map(abs, [-1, -2]))) == [1, 2]
        sqlite3.connect("d/db").executescript("pragma journal_mode=wal; create table t(x); insert into t values (5)")
        assert sqlite3.connect("d/db").execute("select x from t").fetchall() == [(5,)]"""
    with tempfile.TemporaryDirectory(prefix="a-long-name-as-on-a-cluster-", dir="/tmp") as scratch:
        tune(tmp_path / "out", *in_python(code), cwd=work, env={"TMPDIR": scratch})


def test_a_trial_can_end_a_group_of_its_own_whose_leader_is_gone(work, tmp_path):
    code = """
        import os, subprocess
        leader = subprocess.Popen("sleep 60 &", shell=True, start_new_session=True)
        leader.wait()
        os.killpg(leader.pid, 9)"""
    tune(tmp_path / "out", *in_python(code), cwd=work)


def test_a_trial_cannot_end_another_process(work, tmp_path):
    with subprocess.Popen(["sleep", "60"]) as job:
        try:
            tune(tmp_path / "out", "sh", "-c", f"! kill {job.pid} && {{ sleep 60 & kill $!; }}", cwd=work)
            assert job.poll() is None
        finally:
            job.kill()


def processes_naming(word):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [path] * (word.encode() in path.read_bytes())
        except OSError:
            continue
    return found


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_nothing_is_left_when_tune_is_killed(work, tmp_path, number):
    code = """
        import os, sys
        if os.fork() == 0:
            os.setsid()
        while True:
            open("a", "a").write("x")
            open("busy", "w").close()"""
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    command = [STEPSCOPE, "tune", "-o", tmp_path / "out", "--", *in_python(code), tmp_path / "marker"]
    with subprocess.Popen(command, cwd=work, env=environment(TMPDIR=scratch), stderr=subprocess.DEVNULL) as tuner:
        wait_until(lambda: list(scratch.glob(f"*/1{work}/busy")))
        tuner.send_signal(number)
    assert tuner.returncode == -number
    wait_until(lambda: not processes_naming(str(tmp_path / "marker")) and not list(scratch.iterdir()))
    assert "came to its end" in run("apply", tmp_path / "out", "--", "true", status=3).stderr


@pytest.mark.parametrize(
    ("command", "env", "reason"),
    [
        (["docker", "run", "image"], {}, "another process"),
        (["touch", "--", "new", "--model_dir=gs://bucket/model"], {}, "remote storage"),
        (
            ["touch", "new"],
            {"TF_CONFIG": '{"cluster": {"ps": ["a"], "worker": ["b", "c"]}, "task": {"type": "worker"}}'},
            "distributed job",
        ),
    ],
)
def test_what_cannot_be_contained_is_refused_before_it_starts(work, tmp_path, command, env, reason):
    done = run("tune", "-o", tmp_path / "out", "--", *command, cwd=work, env=env, status=2)
    assert "was not run" in done.stderr and reason in done.stderr and not (tmp_path / "out").exists()


def test_a_program_is_stopped_before_it_hands_work_away_or_uses_a_pipe(work, tmp_path):
    (tmp_path / "sbatch").write_text("#!/bin/sh\n")
    (tmp_path / "sbatch").chmod(0o755)
    os.mkfifo(tmp_path / "pipe")
    for at, script in enumerate(["../sbatch job", "echo x >../pipe", "cat ../pipe"]):
        done = run("tune", "-o", tmp_path / str(at), "--", "sh", "-c", script, cwd=work, status=3)
        assert "cannot be tuned" in done.stderr


def test_tune_refuses_where_it_cannot_trace(work, tmp_path):
    """A process has one tracer, so this is how it is inside a trial."""
    inner = f"'{STEPSCOPE}' tune -o inner -- touch new"
    done = run(
        "tune",
        "-o",
        tmp_path / "out",
        "--",
        "sh",
        "-c",
        inner,
        cwd=work,
        status=3,
        env={"ASAN_OPTIONS": "detect_leaks=0"},
    )
    assert "the program was not run, since trials cannot be kept from your files" in done.stderr


def test_it_says_first_what_it_will_do_and_keeps_the_programs_output_out(tmp_path):
    done = run("tune", "-o", tmp_path / "out", "--", "sh", "-c", "echo chatter; echo chatter >&2")
    first = done.stderr.splitlines()[0]
    assert "several times" in first and "network" in first and "chatter" not in done.stdout + done.stderr
    assert "not empty" in run("tune", "-o", tmp_path / "out", "--", "true", status=3).stderr
    assert run("apply", tmp_path / "out", "--", "sh", "-c", "echo mine; exit 5", status=5).stdout == "mine\n"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (in_python("raise KeyError('x')"), "exited with status 1, after printing: KeyError: 'x'"),
        (["sh", "-c", "kill -SEGV $$"], "signal 11"),
        (["absent.py"], "Put python before"),
        (["sleep", "60"], "larger --budget"),
    ],
)
def test_a_program_that_fails_with_no_change_is_an_error(work, tmp_path, command, cause):
    budget = 1 if command[0] == "sleep" else 300
    assert cause in run("tune", "--budget", budget, "-o", tmp_path / "out", "--", *command, cwd=work, status=3).stderr


@pytest.mark.parametrize(
    ("contents", "cause"), [("{", "premature EOF"), ('{"version": 2}', "later stepscope"), ("[]", "no list of changes")]
)
def test_apply_runs_nothing_with_a_damaged_plan(work, tmp_path, contents, cause):
    (tmp_path / "tuning.json").write_text(contents)
    done = run("apply", tmp_path, "--", "touch", "new", cwd=work, status=3)
    assert cause in done.stderr and str(tmp_path / "tuning.json") in done.stderr
