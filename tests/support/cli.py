"""Runs the built program as a user would."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
PROGRAMS = ROOT / "tests" / "programs"
TF2_PROGRAMS, TOOLS = PROGRAMS / "tf2", PROGRAMS / "tools"
STEPSCOPE = os.environ.get("STEPSCOPE", str(ROOT / "build" / "stepscope"))


def environment(**changes):
    """A value of None removes the variable."""
    usual = {"LC_ALL": "C.UTF-8", "NO_GCE_CHECK": "true", "PYTHONDONTWRITEBYTECODE": "1", "PYTHONWARNINGS": "ignore"}
    usual.update(PYTHONPATH=None, NO_COLOR=None, ASAN_OPTIONS="exitcode=99", UBSAN_OPTIONS="exitcode=99")
    usual.update(TSAN_OPTIONS="exitcode=99:atexit_sleep_ms=0")
    usual.update(TF_ENABLE_ONEDNN_OPTS="0")  # Otherwise the processor decides the types of TensorFlow 2's ops.
    return {name: str(value) for name, value in {**os.environ, **usual, **changes}.items() if value is not None}


def execute(*command, status=0, env=None, timeout=300, **options):
    done = subprocess.run(
        [str(word) for word in command],
        env=environment(**(env or {})),
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
        **options,
    )
    assert status is None or done.returncode == status, done.stderr
    return done


def run(*arguments, **options):
    return execute(STEPSCOPE, *arguments, **options)


def view(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def ops(*arguments):
    return {row["name"]: row for row in view("ops", *arguments)["ops"]}


def kinds(*arguments):
    return {row["kind"]: row for row in view("info", *arguments)["kinds"]}


def notes(*arguments):
    return "\n".join(view(*arguments)["notes"])


def chrome(*arguments):
    return json.loads(run("export", "--to", "chrome", "-o", "-", *arguments).stdout)["traceEvents"]


def column(rows, name):
    return [row[name] for row in rows]


def line_of(path, text):
    """The "file:line" of the one line of `path` that holds `text`."""
    [number] = [number for number, line in enumerate(path.read_text().splitlines(), 1) if text in line]
    return f"{path.name}:{number}"


def arrows(events):
    """The pairs of events that the flow arrows join, found as a viewer would: by what encloses each end."""
    slices = [event for event in events if event["ph"] == "X" and event["cat"] != "Host"]

    def enclosing(end):
        time = round(end["ts"] * 1000)
        on_lane = [event for event in slices if event["tid"] == end["tid"]]
        return [event for event in on_lane if 0 <= time - round(event["ts"] * 1000) <= round(event["dur"] * 1000)][-1]

    starts = {event["id"]: event for event in events if event["ph"] == "s"}
    return [(enclosing(starts[event["id"]]), enclosing(event)) for event in events if event["ph"] == "f"]


def assert_export_reads_back(path, scratch):
    run("export", "--to", "chrome", "-o", scratch / "export.json", path)
    questions = "report,phases,ops --all --by name,ops --by line,kernels,transfers,steps,calls,usage,memory,leaks,path"
    for question in questions.split(","):
        original, copy = (view(*question.split(), source) for source in (path, scratch / "export.json"))
        for tables in (original, copy):
            del tables["notes"]
            # The graph is not exported, and the pipeline's lines come from it.
            tables["pipeline"] = [row["own_per_step_ns"] for row in tables.get("pipeline", []) if row["elements"]]
            for row in tables.get("breakdown", []):
                row["line"] = row["part"] != "input" and row["line"]
            # So do the lines of sessions and of control dependencies.
            for row in tables.get("advice", []) + tables.get("serialized", []):
                del row["line"]
            for row in tables.get("steps", []):
                del row["path"]
        assert copy == original, (path, question)
