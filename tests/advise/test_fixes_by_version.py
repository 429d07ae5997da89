"""The fixes that test_fixes.py runs on 1.14 and 2.19 run on the other tested versions too, as spelled there."""

import json
import shutil
from pathlib import Path

import pytest
from support.cli import execute, run, view
from support.gallery import PROGRAMS, api_of, name_of, version_of
from support.recordings import set_versions
from test_fixes import ONLY_IN_2, PRINT_FIXES, code_in

# Those of TensorFlow, and that of the package `keras` or 0.
VERSIONS = {"tf110": (1, 10, 0), "tf24": (2, 4, 0), "tf215": (2, 15, 2)}


def fixes_for(numbers, gallery, scratch):
    major, minor, keras = numbers
    for rule, api, fix in (line.split("\t") for line in execute(PRINT_FIXES, *numbers).stdout.splitlines()):
        if major == 2 or (api != "function" and rule not in ONLY_IN_2):
            yield rule, api, fix
    for program in (program for program in PROGRAMS if version_of(program) == major):
        recording = shutil.copytree(gallery / name_of(program), scratch / name_of(program))
        set_versions(recording, f"{major}.{minor}.0", f"{keras}.0" if keras else "")
        yield from ((row["rule"], api_of(program), row["fix"]) for row in view("advise", recording)["advice"])


@pytest.mark.tensorflow
@pytest.mark.parametrize("python", VERSIONS)
def test_the_code_of_each_fix_runs_on_other_versions(request, gallery, python, tmp_path):
    runner = request.getfixturevalue(python), Path(__file__).with_name("run_fixes.py"), VERSIONS[python][0]
    fixes = fixes_for(VERSIONS[python], gallery, tmp_path / "copies")
    pieces = sorted({(rule, api, code) for rule, api, fix in fixes for code in code_in(fix)})
    done = execute(*runner, input=json.dumps([*pieces, ("control", "session", "tf.no_such_name")]), cwd=tmp_path)
    *failures, control = [line for line in done.stdout.splitlines() if line.startswith("FAILED")]
    assert len(pieces) > 20 and "no_such_name" in control
    assert not failures, "\n".join(failures)
    assert python != "tf110" or not [code for _, _, code in pieces if "tf.compat" in code]


BUILDS_ONLY = """import os, sys, time
import tensorflow as tf
with tf.Graph().as_default():
    x, until = tf.constant([1.0]), time.monotonic() + 6
    while time.monotonic() < until:
        x = tf.tanh(tf.tanh(x))
os.kill(os.getpid(), 9) if sys.argv[1] == "killed" else os._exit(0)
"""


@pytest.mark.tensorflow
@pytest.mark.long
@pytest.mark.parametrize(
    ("python", "end", "status", "name"),
    [
        ("tf", "exits", 0, " tf.nn.dynamic_rnn"),
        ("tf2", "exits", 0, " tf.compat.v1.nn.dynamic_rnn"),
        ("tf2", "killed", -9, " tf.compat.v1.nn.dynamic_rnn"),
    ],
)
def test_a_program_that_makes_no_call_gets_the_names_of_its_version(request, tmp_path, python, end, status, name):
    (tmp_path / "build.py").write_text(BUILDS_ONLY)
    run("record", "-o", "out", "--", request.getfixturevalue(python), "build.py", end, cwd=tmp_path, status=status)
    [fix] = [row["fix"] for row in view("advise", tmp_path / "out")["advice"] if row["rule"] == "slow-build"]
    assert name in fix
