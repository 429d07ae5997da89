"""Times, FLOPs and concurrency."""

import json
import random

import pytest
from support.cli import FIXTURES, column, notes, ops, view
from support.synthetic import CPU, op, trace, write

GROUPINGS = ["type", "name", "scope", "line", "device"]


@pytest.mark.parametrize("name", ["conv", "loop"])
def test_real_traces_agree_with_tensorflows_classes_and_numpy(name):
    expected = json.loads((FIXTURES / f"{name}.expected.json").read_text())
    assert view("report", FIXTURES / name)["summary"]["span_ns"] == expected["span_ns"]
    found = ops(FIXTURES / name)
    assert set(found) == set(expected["types"])
    for kind, row in found.items():
        figures = [row[key] for key in ("executions", "total_ns", "median_ns", "p95_ns")]
        assert figures == pytest.approx(expected["types"][kind], abs=0.51)


@pytest.mark.parametrize("files", [[""], ["step_1.run_metadata.pb"]], ids=["with-graph", "alone"])
def test_flops_of_a_real_strided_convolution(files):
    found = ops(*[FIXTURES / "conv" / name for name in files])
    result = 6 * 4 * 4 * 4
    assert found["Conv2DBackpropFilter"]["flops"] == 2 * result * 27
    assert found["_FusedConv2D"]["flops"] == 2 * result * 27 + 2 * result
    assert found["_FusedConv2D"]["shapes"] == "[6,9,9,3] [3,3,3,4] [4] -> [6,4,4,4]"
    assert found["MaxPool"]["flops"] == result
    assert found["MatMul"]["flops_per_second"] == pytest.approx(
        found["MatMul"]["flops"] / found["MatMul"]["total_ns"] * 1e9
    )


def test_each_iteration_of_a_real_loop_has_its_own_shapes():
    assert ops(FIXTURES / "loop")["MatMul"]["flops"] == sum(2 * rows * 7 * 2 for rows in range(1, 6))


@pytest.mark.parametrize(
    ("kind", "inputs", "output", "flops"),
    [
        ("MatMul", [[5, 3], [5, 4]], [3, 4], 2 * 3 * 5 * 4),
        ("MatMul", [None, [4, 5]], [3, 4], 2 * 3 * 5 * 4),
        ("MatMul", [None, None], [3, 4], None),
        ("MatMul", [[0, 5], [5, 4]], [0, 4], 0),
        ("BatchMatMulV2", [[6, 1, 3, 5], [2, 5, 4]], [6, 2, 3, 4], 12 * 2 * 3 * 5 * 4),
        ("Conv2D", [[2, 3, 8, 8], [3, 3, 3, 5]], [2, 5, 8, 8], 2 * 640 * 27),
        ("Conv2DBackpropInput", [[4], [3, 3, 3, 5], [2, 5, 4, 4]], [2, 3, 8, 8], 2 * 160 * 27),
        ("Conv3DBackpropFilterV2", [None, [5], [1, 2, 2, 2, 4]], [3, 3, 3, 2, 4], 2 * 32 * 54),
        ("DepthwiseConv2dNative", [[1, 8, 8, 3], [3, 3, 3, 2]], [1, 8, 8, 6], 2 * 384 * 9),
        ("Add", [[4, 1], [3]], [4, 3], 12),
        ("Tanh", [[7]], [7], 7),
        ("AddN", [[7]] * 3, [7], 14),
        ("Sum", [[4, 3], []], [4], 8),
        ("Reshape", [[4, 3], [1]], [12], 0),
        ("MaxPool", [[1, 4, 4, 1]], [1, 2, 2, 1], None),
        ("Mul", [[2**40, 2**40]] * 2, [2**40, 2**40], None),
        ("PyFunc", [[3]], [3], None),
    ],
)
def test_formulas(tmp_path, kind, inputs, output, flops):
    sources = [op(f"in{i}", "Const", i, 1, outputs=[dims]) for i, dims in enumerate(inputs) if dims is not None]
    names = [f"in{i}" for i in range(len(inputs))] + ["^in0"]
    assert (
        ops(write(tmp_path, {"step": trace(*sources, op("it", kind, 100, 10, names, [output]))}))[kind]["flops"]
        == flops
    )


def test_coverage_is_stated(tmp_path):
    write(
        tmp_path,
        {"step": trace(op("a", "Relu", 0, 600, outputs=[[3]]), op("b", "Const", 0, 150), op("c", "PyFunc", 0, 250))},
    )
    assert view("ops", tmp_path)["summary"]["flops_coverage"] == 0.75
    assert "FLOPs cover 75% of op time" in notes("ops", tmp_path) and "PyFunc (no formula)" in notes("ops", tmp_path)


def test_scopes_devices_sorting_and_top(tmp_path):
    other = CPU.replace("task:0", "task:1")
    write(
        tmp_path,
        {
            "step": trace(
                op("a/b/x", "A", 0, 1), op("a/b/y", "A", 0, 2), op("z", "B", 0, 8), rows={other: [op("a/c", "C", 0, 4)]}
            )
        },
    )

    def totals(*options):
        return [(row["name"], row["total_ns"]) for row in view("ops", *options, tmp_path)["ops"]]

    assert totals("--by", "scope") == [("(no scope)", 8), ("a", 7)]
    assert totals("--by", "scope", "--depth", "2") == [("(no scope)", 8), ("a", 4), ("a/b", 3)]
    assert totals("--device", ".*task:1.*") == [("C", 4)]
    assert totals("--sort", "executions", "--top", "1") == [("A", 3)]
    assert totals("--sort", "name") == [("A", 3), ("B", 8), ("C", 4)]
    assert "Source lines are unknown" in notes("ops", "--by", "line", tmp_path)


@pytest.mark.parametrize("seed", range(8))
def test_random_steps_keep_the_invariants(tmp_path, seed):
    generator = random.Random(seed)
    planted = [
        (generator.choice(["Add", "Mul", "IteratorGetNext"]), generator.randrange(300), generator.randrange(40))
        for _ in range(40)
    ]
    write(
        tmp_path,
        {"step": trace(*[op(f"s{i % 3}/{kind}", kind, start, ns) for i, (kind, start, ns) in enumerate(planted)])},
    )
    for by in GROUPINGS:
        rows = view("ops", "--by", by, tmp_path)["ops"]
        assert sum(column(rows, "total_ns")) == sum(ns for _, _, ns in planted)
        assert sum(column(rows, "wait_ns")) == sum(ns for kind, _, ns in planted if kind == "IteratorGetNext")
        assert sum(column(rows, "share")) == pytest.approx(1)

    moments = range(min(start for _, start, _ in planted), max(start + ns for _, start, ns in planted))
    running = [
        sum(start <= now < start + ns for kind, start, ns in planted if kind != "IteratorGetNext") for now in moments
    ]
    report = view("report", tmp_path)
    assert (report["summary"]["max_concurrency"], report["summary"]["span_ns"]) == (max(running), len(running))
    assert report["summary"]["mean_concurrency"] == pytest.approx(sum(running) / len(running))
    assert column(report["concurrency"], "total_ns")[:3] == [running.count(level) for level in range(3)]


def test_the_period_comes_from_untraced_calls():
    calls = view("calls", "--kind", "train", FIXTURES / "recording-v1")["calls"]
    clean = sorted(b["start_ns"] - a["start_ns"] for a, b in zip(calls, calls[1:]) if not a["traced"] and not a["cold"])
    summary = view("report", FIXTURES / "recording-v1")["summary"]
    assert summary["untraced_wall_ns"] < summary["period_ns"] < (clean[2] + clean[3]) / 2  # Less the recorder's time.
    assert summary["untraced_wall_ns"] == sorted(call["wall_ns"] for call in calls[1:] if not call["traced"])[3]


def test_what_a_bare_trace_cannot_know_is_null():
    assert view("report", FIXTURES / "conv")["summary"]["period_ns"] is None
    assert column(view("steps", FIXTURES / "conv")["steps"], "wall_ns") == [None]
    assert "only `stepscope record` times calls" in notes("calls", FIXTURES / "conv")
