"""What a finding says depends on the API, and must be true of the program at hand."""

import pytest
from support.cli import view
from support.machine import manifest
from support.recordings import Process
from support.sampled import Sampled
from support.synthetic import op, trace, write
from test_op_rules import SQUARE, advise, fed

MS = 1_000_000


@pytest.mark.parametrize(
    ("name", "rule", "said", "unsaid"),
    [
        ("estimator-constant_feed", "constant-feed", "init_feed_dict", "session.run"),
        ("estimator-repeated_work", "repeated-work", "SessionRunArgs", "session.run"),
        ("keras-graph_growth__dataset", "graph-growth", "adds an iterator", "backend"),
        ("keras-graph_growth", "graph-growth", "Build these ops once", "iterator"),
        ("keras-slow_build", "tiny-ops", "larger batch", "unroll"),
        ("keras-slow_build-fixed", "tiny-ops", "unroll", "fused"),
        ("standalone_keras-big_constant", "big-constant", "no initial value", "as an input"),
    ],
)
def test_the_fix_fits_the_program(gallery, name, rule, said, unsaid):
    [fix] = [row["fix"] for row in view("advise", gallery / name)["advice"] if row["rule"] == rule]
    assert said in fix and unsaid not in fix


def test_an_op_that_grappler_fused_is_not_xlas(tmp_path):
    weights = "dense/MatMul/ReadVariableOp"
    fused = "dense/Relu", "_FusedMatMul", 5000, ["x", weights], SQUARE
    [found] = advise(tmp_path, fed(SQUARE), fed(SQUARE, weights), fused)["advice"]
    assert "which includes dense/MatMul" in found["evidence"]


@pytest.mark.parametrize(("first", "is_blamed"), [([1, 4000], True), ([4000, 1], False)], ids=["one row", "one unit"])
def test_an_outer_product_shows_a_batch_of_one_only_as_the_gradient_of_weights(tmp_path, first, is_blamed):
    gradient = "gradients/dense/MatMul_grad/MatMul", "MatMul", 50, ["x", "y"], [4000, 4000]
    found = advise(tmp_path, fed(first), fed([1, 4000], "y"), gradient)["advice"]
    assert any("one row at a time" in row["evidence"] for row in found) == is_blamed


@pytest.mark.parametrize(("untraced_ms", "verdict"), [(50, "healthy"), (70, "unknown")])
def test_traces_that_all_missed_a_wait_prove_no_health(tmp_path, untraced_ms, verdict):
    process, sampled, now, wall = Process(), Sampled(), 0, -1
    kind = process.kind(frame=process.frame(5))
    for index in range(30):
        read = op("x", "IteratorGetNext", now, MS // 10, [], [SQUARE])
        step = index in (3, 5) and trace(read, op("p", "MatMul", now + MS // 10, 49 * MS, ["x", "x"], [SQUARE]))
        period, wall = wall, (50 if step else untraced_ms) * MS
        process.call(kind, index, now, wall, period, step=step)
        now += wall
    line = sampled.frame(5)
    sampled.spend(now, line, sampled.context(line, identity="train"), count=30)
    found = view("advise", write(tmp_path, {**process.files(), **sampled.files(), **manifest()}))["summary"]
    assert found["verdict"] == verdict and ("wait for input" in found["headline"]) == (verdict == "unknown")
