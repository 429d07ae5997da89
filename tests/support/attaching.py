"""Starts programs to attach to, and looks at them from outside."""

import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

from support.cli import PROGRAMS, STEPSCOPE, environment, execute, run

JOINED = PROGRAMS / "joined.py"


@contextlib.contextmanager
def started(*command, env=None, **options):
    """Once it has printed "ready"."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(list(map(str, command)), env=environment(**(env or {})), **pipes, **options) as program:
        try:
            assert program.stdout.readline() == "ready\n"
            yield program
        finally:
            program.kill()


def attach(program, folder, seconds=0.3, **options):
    return run("attach", "-o", folder, "--seconds", seconds, program.pid, **options)


def start_attach(program, folder, seconds=600, build=STEPSCOPE, **changes):
    command = [str(build), "attach", "-o", str(folder), "--seconds", str(seconds), str(program.pid)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen(command, env=environment(**changes), **pipes)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def status_of(pid, name):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(name + ":"))


def _each(folder, read):
    found = []
    for path in Path(folder).iterdir():
        with contextlib.suppress(OSError):
            found.append(read(path))
    return sorted(found)


def threads_and_files(pid):
    return _each(f"/proc/{pid}/task", lambda path: path.name), _each(f"/proc/{pid}/fd", os.readlink)


def ask(program, number):
    program.send_signal(number)
    return json.loads(program.stdout.readline())


def assert_results_unchanged(program):
    """Ends `joined.py`, and compares with as many steps that nothing has joined."""
    joined = ask(program, signal.SIGUSR1)
    assert program.wait(60) == 0
    alone = json.loads(execute(*program.args, joined["steps"]).stdout.splitlines()[-1])
    assert joined["digest"] == alone["digest"]
