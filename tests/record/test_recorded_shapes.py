"""A recording's FLOPs inside branches, loops and functions. The right values are arithmetic on the programs' sizes."""

import re

import pytest
from stepscope_recorder.core.trace_limit import Outcome
from support.cli import PROGRAMS, TF2_PROGRAMS, notes, ops, run, view

STEPS, BATCH = 5, 8
LSTMS = STEPS * 2 * BATCH * ((6 + 8) * 4 * 8 + (8 + 12) * 4 * 12)
ATTENTION = 4 * 2 * BATCH * STEPS * 12 * 2 * 4 + 2 * 2 * BATCH * 2 * STEPS * STEPS * 4
GRU = STEPS * 2 * BATCH * (12 + 3) * 3 * 3
TURN = 2 * 8 * 32 * 32
PRODUCTS = {
    "branch": 2 * 8 * 32 * 64 + 2 * 8 * 64 * 16,
    "case": 2 * 8 * 32 * 64,
    "scores": 2 * 2 * 200 * 8 * 16 + 2 * 2 * 200 * 300 * 16,
    "summed": 2 * 8 * 128 * 256 * 256,
    "mapped": 8 * 2 * 32 * 64,
    "nested": 2 * (8 + 3) * 32 * 64,
    "alternating": 4 * TURN,
    "growing": sum(2 * rows * rows * 32 for rows in range(1, 9)),
    "not_inlined": 2 * 32 * 8 * 32 + 2 * 8 * 32 * 16 + 2 * (2 * 4 * 3 * 4) * 27,
    "predict": LSTMS + ATTENTION + GRU,
    "train": 3 * (LSTMS + ATTENTION + GRU),  # Each product has a gradient for either operand.
}
# A product that absorbed a bias counts that too. Only the GRU has any.
BIASES = {"predict": 2 * STEPS * BATCH * 9, "train": 2 * STEPS * BATCH * 9}


def record(python, program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes") / "run"
    run("record", "-o", folder, "--", python, program.name, cwd=program.parent)
    return folder


@pytest.fixture(scope="module")
def on_2_19(tf2, tmp_path_factory):
    return record(tf2, TF2_PROGRAMS / "control_flow.py", tmp_path_factory)


@pytest.fixture(scope="module")
def on_2_15(tf215, tmp_path_factory):
    return record(tf215, TF2_PROGRAMS / "control_flow.py", tmp_path_factory)


@pytest.fixture(scope="module")
def on_2_4(tf24, tmp_path_factory):
    return record(tf24, TF2_PROGRAMS / "control_flow.py", tmp_path_factory)


def products(recording, kind):
    """Of one step."""
    result = view("ops", "--kind", kind, recording)
    rows = [row for row in result["ops"] if re.search("MatMul|Conv2D|Einsum", row["type"])]
    assert rows and all(row["flops"] for row in rows), rows
    return sum(row["flops"] for row in rows) / result["summary"]["steps"]


def assert_counts_products(recording):
    for kind, flops in PRODUCTS.items():
        assert 0 <= products(recording, kind) - flops <= BIASES.get(kind, 0), kind
    assert "traced in part" in notes("ops", "--kind", "long_loop", recording)
    assert products(recording, "long_loop") == pytest.approx(6000 * TURN, rel=0.01)
    [pooling] = [row for row in ops("--kind", "not_inlined", recording).values() if row["type"] == "MaxPool"]
    assert pooling["shapes"] == "[2,4,3,4] -> [2,4,3,4]"
    assert pooling["flops"] == pooling["executions"] * (2 * 4 * 3 * 4) * 4


def test_products_on_2_19(on_2_19):
    assert_counts_products(on_2_19)


def test_products_on_2_15(on_2_15):
    assert_counts_products(on_2_15)


def test_products_on_2_4(on_2_4):
    assert_counts_products(on_2_4)


@pytest.mark.parametrize(("kind", "flops"), [("branch", 49152), ("scores", 3942400)])
def test_the_report_has_the_total(on_2_19, kind, flops):
    assert view("report", "--kind", kind, on_2_19)["summary"]["flops"] == flops


@pytest.mark.parametrize("form", ["chrome", "tensorboard"])
def test_an_export_keeps_the_shapes_of_inputs(on_2_19, tmp_path, form):
    run("export", "--to", form, "--kind", "branch", "-o", tmp_path / "export", on_2_19)
    assert view("report", tmp_path / "export")["summary"]["flops"] == PRODUCTS["branch"]


def test_products_in_a_session(tf, tmp_path_factory):
    recording = record(tf, PROGRAMS / "control_flow.py", tmp_path_factory)
    for kind in ("branch", "mapped", "alternating", "growing"):
        assert products(recording, "result_of_" + kind) == PRODUCTS[kind], kind
    assert products(recording, "result_of_called") == 2 * 8 * 32 * 64 + 2 * 3 * 32 * 16
    assert "traced in part" in notes("ops", "--kind", "result_of_long_loop", recording)
    assert products(recording, "result_of_long_loop") == pytest.approx(6000 * TURN, rel=0.01)


@pytest.mark.parametrize("misplaced", [-2, -1, 0, 1, 2])
def test_runs_on_the_wrong_side_of_the_start_of_sampling_change_no_total(misplaced):
    """Of 100 runs, these 14 are picked. Those that are taken for earlier ones count once each."""
    picked = [0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96]
    strides = [later - run for run, later in zip(picked, [*picked[1:], 128])] + [32] * 146
    outcome = Outcome(strides=strides, runs_by_sample_size=[100.0 * (size == 14) for size in range(160)])
    assert sum(outcome.runs_of(14 + misplaced)) == 100 + misplaced
