"""The names and roles of kinds, whole iterations, and waits for a device, on real TensorFlow."""

import re

import pytest
from support.cli import PROGRAMS, TF2_PROGRAMS, column, execute, kinds, line_of, notes, ops, run, view

MS = 1_000_000


def recorded(python, tmp_path_factory, program):
    folder = tmp_path_factory.mktemp("kinds")
    done = run("record", "-o", folder, "--", python, program.name, cwd=program.parent)
    assert "stepscope: warning" not in done.stderr
    return folder, done.stdout


def comments_of(program):
    """By line, the one word of its comment."""
    found = (re.search(r"\)  # (\w+)$", line) for line in program.read_text().splitlines())
    return {f"{program.name}:{number}": match[1] for number, match in enumerate(found, 1) if match}


def parts_of(*arguments):
    return {row["part"]: row["per_step_ns"] for row in view("usage", *arguments)["breakdown"]}


@pytest.fixture(scope="module")
def purposes(tf2, tmp_path_factory):
    return recorded(tf2, tmp_path_factory, TF2_PROGRAMS / "purposes.py")


@pytest.fixture(scope="module")
def early_returns(tf2, tmp_path_factory):
    folder = tmp_path_factory.mktemp("async")

    def record(wait):
        done = run("record", "-o", folder / wait, "--", tf2, "async_calls.py", wait, cwd=TF2_PROGRAMS)
        assert done.stdout == "24.0\nfailed\n" and "Exception ignored" not in done.stderr
        return folder / wait

    return record


def test_a_sessions_calls_are_named_for_their_purposes(tf, tmp_path_factory):
    folder = recorded(tf, tmp_path_factory, PROGRAMS / "purposes.py")[0]
    names = {row["line"]: re.sub(r"-\d+$", "", name) for name, row in kinds(folder).items()}
    assert names == {
        line: line if word == "line" else word for line, word in comments_of(PROGRAMS / "purposes.py").items()
    }


def test_a_gans_iteration_has_one_table(tf, tmp_path_factory):
    folder = recorded(tf, tmp_path_factory, PROGRAMS / "gan.py")[0]
    assert {name: row["calls"] for name, row in kinds(folder).items()} == {
        "initialize": 1,
        "train": 200,
        "train-2": 40,
        "evaluate": 10,
    }
    by_line = ops("--by", "line", folder)
    critic, generator, test = (
        line_of(PROGRAMS / "gan.py", f"{name}_delay =") for name in ("critic", "generator", "test")
    )
    assert 5 * 10 * MS <= by_line[critic]["per_step_ns"] < 2 * 5 * 10 * MS
    assert 30 * MS <= by_line[generator]["per_step_ns"] < 2 * 30 * MS and test not in by_line
    assert view("report", folder)["summary"]["period_ns"] >= 80 * MS
    assert 20 * MS <= view("usage", "--kind", "evaluate", folder)["summary"]["iteration_ns"] < 80 * MS


def test_a_function_keeps_its_name_and_has_the_phase_of_its_purpose(purposes):
    assert {"update", "measure", "outputs", "other", "gradient"} <= set(kinds(purposes[0]))
    rows = view("phases", purposes[0])["lines"]
    phases = {row["line"]: row["phase"] for row in rows if row["phase"] in ("train", "evaluate", "predict", "calls")}
    expected = comments_of(TF2_PROGRAMS / "purposes.py")
    assert {line: phases[line] for line in expected} == expected


def test_a_loop_of_predict_is_the_main_kind_and_its_python_is_the_librarys(purposes):
    folder, seconds = purposes
    report = view("report", folder)
    assert report["summary"]["kind"] == "predict"
    parts = parts_of(folder)
    assert parts["call-overhead"] == pytest.approx(float(seconds) / 60 * 1e9, rel=0.4)
    assert parts["python"] < parts["call-overhead"] / 10
    [finding] = [row for row in report["advice"] if row["rule"] != "cpu-contention"]
    assert (finding["rule"], finding["line"]) == ("small-calls", line_of(TF2_PROGRAMS / "purposes.py", "predict(np"))
    assert "predict_on_batch" in finding["fix"]
    assert "python-gap" not in column(view("advise", "--kind", "train", folder)["advice"], "rule")


@pytest.mark.parametrize("wait", ["float", "asarray", "compare"])
def test_a_wait_for_the_device_is_compute_and_calls_are_traced(early_returns, wait):
    folder = early_returns(wait)
    assert ops("--by", "name", folder)["slow"]["per_step_ns"] >= 30 * MS
    parts = parts_of(folder)
    assert parts["compute"] > 15 * MS > 3 * parts["python"]
    assert "python-gap" not in column(view("advise", folder)["advice"], "rule")
    assert "wait for the device" in notes("report", folder)
    line = line_of(TF2_PROGRAMS / "async_calls.py", f'"{wait}":')
    rows = [row for row in view("phases", folder)["lines"] if row["line"] == line]
    assert rows[0]["phase"] == "calls"


def test_python_that_outlasts_the_device_is_still_python(early_returns):
    parts = parts_of(early_returns("python"))
    assert parts["python"] == pytest.approx((90 - 30) * MS, rel=0.4)


def test_the_program_gets_the_same_without_us(tf2):
    assert execute(tf2, "async_calls.py", "float", cwd=TF2_PROGRAMS).stdout == "24.0\nfailed\n"
