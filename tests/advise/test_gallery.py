"""Stored recordings of examples/gallery, whose programs mark their own slow lines."""

import functools
import statistics

import pytest
from support import cli
from support.cli import FIXTURES, column, line_of, notes
from support.gallery import HEALTHY, SLOW, name_of, rule_of

view = functools.cache(cli.view)  # Several tests ask the same of each recording.


@pytest.mark.parametrize("program", SLOW, ids=name_of)
def test_the_planted_fault_comes_first_and_goes_with_the_fix(gallery, program):
    slow, rule = gallery / name_of(program), rule_of(program)
    found = view("advise", slow)
    first = found["advice"][0]
    assert (first["rule"], first["line"].rpartition("/")[2]) == (rule, line_of(program, "# Slow:"))
    assert first["severity"] != "low" and first["fix"] and any(letter.isdigit() for letter in first["evidence"])
    assert found["summary"]["verdict"] == "problems" and view("report", slow)["advice"][0] == first
    after = view("advise", f"{slow}-fixed")["advice"]
    assert [row for row in after if row["rule"] == rule and row["severity"] != "low"] == []


@pytest.mark.parametrize("program", SLOW, ids=name_of)
def test_no_two_findings_save_the_same_seconds(gallery, program):
    slow = gallery / name_of(program)
    saved = [row["saved_ns"] or 0 for row in view("advise", slow)["advice"] if row["rule"] != "cpu-contention"]
    phases = view("phases", slow)["phases"]
    assert sum(saved) <= sum(row["total_ns"] for row in phases if row["phase"] != "import")


def measured_gain(slow):
    """From the stored twins. Both import the same, in a time that varies, so both get the slow one's."""
    found = [view("phases", path) for path in (slow, f"{slow}-fixed")]
    imports = [sum(row["total_ns"] for row in one["phases"] if row["phase"] == "import") for one in found]
    before, after = (one["summary"]["wall_ns"] for one in found)
    return before / (after - imports[1] + imports[0])


def test_each_fix_gained_about_what_is_promised_or_less_than_the_bound(gallery):
    misses = []
    for name in map(name_of, SLOW):
        first = view("advise", gallery / name)["advice"][0]
        if first["rule"] == "memory-leak":
            continue
        gain = measured_gain(gallery / name)
        error = gain / first["run_speedup"] - 1
        if gain <= 1 or error > 0.25 or (error < -0.25 and not first["at_most"]):
            misses.append(name)
    assert misses == []


def test_validating_inside_fit_is_not_training(gallery):
    """Both twins train for the same 40 steps."""
    slow, fixed = (view("phases", gallery / f"keras-frequent_evaluation{end}")["phases"] for end in ("", "-fixed"))
    before, after = (next(row["total_ns"] for row in rows if row["phase"] == "train") for rows in (slow, fixed))
    assert before == pytest.approx(after, rel=0.3)


def test_a_sweep_that_clears_its_models_has_no_leak_to_fix(gallery):
    assert set(column(view("advise", gallery / "standalone_keras-repeated_setup-fixed")["advice"], "severity")) == {
        "low"
    }


@pytest.mark.parametrize("program", HEALTHY, ids=name_of)
def test_a_healthy_program_gets_nothing_above_low(gallery, program):
    found = view("advise", gallery / name_of(program))
    assert set(column(found["advice"], "severity")) <= {"low"}
    # Tiny steps may be needed or be a fault, and eager ops have no shapes to hold against the machine's limits.
    is_unknown = program.stem in ("healthy_one_thread", "healthy_eager")
    assert found["summary"]["verdict"] == ("unknown" if is_unknown else "healthy")


def test_one_recording_a_side_shows_a_large_gain(gallery):
    assert view("diff", gallery / "big_temporary", gallery / "big_temporary-fixed")["summary"]["verdict"] == "faster"


def test_steps_replay_closely(gallery, corpus):
    """A step of under a millisecond is mostly the waking of threads, which varies from one to the next."""
    errors = []
    for path in [*sorted(gallery.iterdir())[::5], *corpus.glob("tf*/*"), *corpus.glob("public/*.gz")]:
        steps = [row["step"] for row in view("steps", path)["steps"] if not row["cold"] and row["span_ns"] > 1e6]
        for step in steps[:3]:
            found = view("whatif", path, "--step", step, "--threads", "2")["summary"]
            # Files that do not say what ops read are refused, and cannot be replayed at all.
            if "does not say what each op reads" not in found["headline"]:
                errors.append(found["replay_error"])
    assert len(errors) > 80 and statistics.median(errors) <= 0.05 and statistics.quantiles(errors, n=10)[-1] <= 0.12


def test_diff_says_when_the_kinds_differ(gallery):
    assert "train is compared with predict" in notes("diff", gallery / "few_threads", gallery / "control_deps")


def test_a_recording_without_the_whole_run_is_never_healthy():
    assert view("advise", FIXTURES / "recording-v1")["summary"]["verdict"] != "healthy"
