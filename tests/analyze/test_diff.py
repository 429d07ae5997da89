"""diff on synthetic runs, each a folder of steps of one op."""

import math
import random

import pytest
from support.cli import FIXTURES, column, run, view
from support.synthetic import op, trace, write

MS = 1_000_000


def runs(folder, times_ms):
    for number, ms in enumerate(times_ms):
        ns = round(ms * MS)
        steps = {
            f"run{number}/step_{i}.pb": trace(op("net", "MatMul", (number * 9 + i) * 1000 * MS, ns)) for i in range(3)
        }
        write(folder, steps)
    return folder


def compare(folder, before, after):
    return view("diff", runs(folder / "before", before), runs(folder / "after", after))


STEADY = [100, 102, 98, 101, 99]


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (STEADY, [ms / 1.5 for ms in STEADY], "faster"),
        (STEADY, [ms * 1.5 for ms in STEADY], "slower"),
        (STEADY, STEADY[::-1], "same"),
        ([100], [33], "faster"),
        ([100], [80], "unclear"),
        ([60, 140, 100], [120, 50, 90], "unclear"),
    ],
)
def test_verdicts(tmp_path, before, after, verdict):
    found = compare(tmp_path, before, after)
    summary = found["summary"]
    ratio = math.prod(after) ** (1 / len(after)) / math.prod(before) ** (1 / len(before))
    assert summary["verdict"] == verdict and summary["ratio"] == pytest.approx(ratio, rel=1e-4)
    assert summary["ratio_low"] < ratio < summary["ratio_high"]
    assert (summary["runs_before"], summary["runs_after"]) == (len(before), len(after))
    [row] = found["ops"]
    assert row["name"] == "MatMul" and row["after_ns"] / row["before_ns"] == pytest.approx(ratio, rel=1e-4)
    assert verdict != "unclear" or "ecord" in summary["headline"] + " ".join(found["notes"])


def test_noise_between_runs_is_seldom_called_a_change(tmp_path):
    draw = random.Random(0)
    sides = [[[100 * draw.lognormvariate(0, 0.15) for _ in range(5)] for _ in "ab"] for _ in range(60)]
    verdicts = [compare(tmp_path / str(i), *pair)["summary"]["verdict"] for i, pair in enumerate(sides)]
    assert verdicts.count("faster") + verdicts.count("slower") <= 3


def test_the_gate(tmp_path):
    fast, slow = runs(tmp_path / "fast", STEADY), runs(tmp_path / "slow", [ms * 1.5 for ms in STEADY])
    run("diff", "--fail-over", "10", fast, slow, status=1)
    run("diff", "--fail-over", "60", fast, slow)
    run("diff", "--fail-over", "10", slow, fast)
    run("diff", fast, slow)
    run("diff", fast, status=2)


def test_a_recording_against_itself():
    found = view("diff", FIXTURES / "recording-v1", FIXTURES / "recording-v1")
    assert (found["summary"]["ratio"], found["summary"]["measure"]) == (1, "period")
    assert found["memory"] and all(row["before_bytes"] == row["after_bytes"] for row in found["memory"])


def test_a_gain_is_a_negative_change_and_any_table_sorts(tmp_path):
    write(tmp_path, {"a": trace(op("x", "Add", 0, 9 * MS), op("y", "Mul", 9 * MS, MS, persistent=10))})
    write(tmp_path, {"b": trace(op("x", "Add", 0, 4 * MS), op("y", "Mul", 4 * MS, 3 * MS, persistent=20))})
    sides = tmp_path / "a", tmp_path / "b"
    assert column(view("diff", *sides)["ops"], "change_ns") == [-5 * MS, 2 * MS]
    assert column(view("diff", "--sort", "change_ns", "--top", 1, *sides)["ops"], "name") == ["Mul"]
    assert column(view("diff", "--table", "memory", "--sort", "after_bytes", *sides)["memory"], "after_bytes") == [20]
    assert "after_ns" in run("diff", "--sort", "after_n", *sides, status=2).stderr
