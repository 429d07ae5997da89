"""`tune` from end to end. The program mostly sleeps, so its gain shows on a busy machine too."""

import json
import shutil

import pytest
from support.cli import execute, line_of, run
from support.tuning import TUNED, state_of, tune

TRAINING = TUNED / "training.py"


@pytest.fixture
def work(tf, tmp_path):
    """It has a checkpoint and a log from an earlier run."""
    folder = tmp_path / "work"
    folder.mkdir()
    shutil.copy(TRAINING, folder)
    execute(tf, TRAINING.name, "pure", 2, cwd=folder)
    return folder


@pytest.mark.long
def test_a_kept_change_is_confirmed_and_gives_the_same_weights(tf, work, tmp_path):
    before = state_of(work)
    command = (tf, TRAINING.name, "pure", 40)
    found = tune(tmp_path / "out", *command, cwd=work, budget=60)
    assert state_of(work) == before and any("weights-2.index" in path for path in before)
    first, summary = found["trials"][0], found["summary"]
    assert first["kept"] and first["change"] in ("parallel-map", "cache") and first["results"] == "same"
    assert first["line"] == line_of(TRAINING, "# Serial") and first["edit"]
    assert 1 < summary["speedup_low"] < summary["speedup"] < summary["speedup_high"] and summary["measured"] == "run"

    plain = execute(*command, cwd=shutil.copytree(work, tmp_path / "copy"))
    assert run("apply", tmp_path / "out", "--", *command, cwd=work).stdout == plain.stdout
    assert (work / "model" / "weights-42.index").exists() and (work / "log.txt").read_text() == "a run\n" * 2


@pytest.mark.long
def test_an_endless_job_is_cut_short_and_a_change_of_results_is_rejected(tf, work, tmp_path):
    found = tune(tmp_path / "out", tf, TRAINING.name, "shared", 10**9, cwd=work, budget=60)
    parallel = [row for row in found["trials"] if row["change"] == "parallel-map"]
    assert parallel and all(not row["kept"] and row["speedup"] is None for row in parallel)
    assert parallel[0]["results"] == "different" and "the weights after call" in parallel[0]["rejection"]
    kept = json.loads((tmp_path / "out" / "tuning.json").read_text())["changes"]
    assert "parallel-map" not in [offer["change"] for offer in kept] and found["summary"]["measured"] == "steps"


@pytest.mark.long
def test_a_cache_of_pythons_results_is_rejected_unless_later_epochs_can_be_compared(tf, tmp_path):
    found = tune(tmp_path / "out", tf, TUNED / "unrepeatable.py", budget=40)
    caches = [(row["kept"], row["results"]) for row in found["trials"] if row["change"] == "cache"]
    assert set(caches) == {(False, "not compared")}


@pytest.mark.parametrize(
    "code", ["tf.gfile.MakeDirs('xyz://bucket/model')", "tf.Session('xyz://server')", "tf.write_file('xyz://a', '')"]
)
def test_a_program_that_keeps_its_work_elsewhere_is_stopped_first(tf, tmp_path, code):
    done = run("tune", "-o", tmp_path / "out", "--", tf, "-c", f"import tensorflow as tf; {code}", status=3)
    assert "cannot be tuned: it keeps its work at a xyz:// address" in done.stderr
