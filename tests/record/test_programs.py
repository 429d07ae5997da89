"""Each kind of program on real TensorFlow 1.14, with and without stepscope."""

import json
import re

import pytest
from support.cli import (
    PROGRAMS,
    ROOT,
    TOOLS,
    chrome,
    column,
    execute,
    kinds,
    line_of,
    notes,
    ops,
    run,
    view,
)

PARAMETERS = 8 * 16 + 16 + 16 + 1
HIDDEN_LAYER = line_of(PROGRAMS / "common.py", 'name="hidden"')


def without_moments(log):
    return re.sub(r"\d{4}-\d\d-\d\d [\d:.]+|0x[0-9a-f]+|\d+ Hz", "", log)


@pytest.fixture
def record(tf, tmp_path):
    def compare_and_record(program, *arguments, options=(), python=tf, status=0):
        plain = execute(python, program, *arguments, cwd=PROGRAMS, status=status)
        command = ["record", "-o", tmp_path / "out", *options, "--", python, program, *arguments]
        recorded = run(*command, cwd=PROGRAMS, status=status)
        assert recorded.stdout == plain.stdout != ""
        own_errors, report = recorded.stderr.split("\nstepscope: the ")
        assert without_moments(own_errors) == without_moments(plain.stderr)
        assert "warning" not in report
        return tmp_path / "out"

    return compare_and_record


def counts(folder):
    return {name: row["calls"] for name, row in kinds(folder).items()}


def test_session_run(record):
    folder = record("session.py")
    assert counts(folder) == {"initialize": 1, "train": 30, "predict": 3, "predict-2": 1}
    assert kinds(folder)["train"]["line"] == line_of(PROGRAMS / "session.py", "[loss, train]")
    summary = view("report", folder)["summary"]
    assert (summary["kind"], summary["parameters"]) == ("train", PARAMETERS)
    assert summary["steps"] >= 1
    assert summary["period_ns"] >= 20e6 + summary["untraced_wall_ns"] / 2  # The program sleeps 20 ms.
    assert 0 < summary["span_ns"] < summary["traced_wall_ns"]
    by_name = ops("--by", "name", folder)
    assert by_name["hidden/Relu"]["line"] == by_name["gradients/hidden/MatMul_grad/MatMul_1"]["line"] == HIDDEN_LAYER
    assert by_name["hidden/Relu"]["flops"] == summary["steps"] * (2 * 64 * 8 * 16 + 2 * 64 * 16)
    assert any(
        event["args"]["name"].startswith("tf_Compute") for event in chrome(folder) if event["name"] == "thread_name"
    )


def test_each_step_lies_within_its_call(record):
    folder = record("tiny.py", "20", options=["--skip", "5", "--every", "4", "--count", "3"])
    steps, calls = view("steps", folder)["steps"], view("calls", "--kind", "train", folder)["calls"]
    assert column(steps, "label") == [call["call_index"] for call in calls if call["traced"]] == [5, 9, 13]
    assert column(calls, "cold") == [True] + [False] * 19
    for step in steps:
        call = calls[step["label"]]
        assert call["start_ns"] <= step["start_ns"] and step["span_ns"] <= call["wall_ns"] == step["wall_ns"]
    train = kinds(folder)["train"]
    assert (train["inter_op_threads"], train["intra_op_threads"]) == (3, 1)
    assert {row["fact"]: row["value"] for row in view("info", folder)["facts"]}["tensorflow"] == "1.14.0"


def test_callables(record):
    found = kinds(record("callables.py", options=["--count", "2"]))
    assert [(row["calls"], row["steps"]) for name, row in found.items() if name != "initialize"] == [(12, 2)] * 4


def test_monitored_training_session(record):
    folder = record("monitored.py")
    assert kinds(folder)["train"]["main"]
    assert column(view("calls", "--kind", "train", folder)["calls"], "failed") == [False] * 40 + [True]
    assert ops(folder)["IteratorGetNext"]["wait_ns"] > 0


def test_estimator(record):
    folder = record("estimator.py", options=["--count", "3"])
    found = kinds(folder)
    assert [(found[name]["calls"], found[name]["steps"]) for name in ("train", "evaluate", "predict")] == [
        (100, 3),
        (18, 3),
        (9, 3),
    ]
    assert found["train"]["main"]
    for kind in ("train", "evaluate", "predict"):
        assert HIDDEN_LAYER in ops("--by", "line", "--kind", kind, folder)


def test_keras_beside_its_own_profiler(record):
    folder = record("keras_fit.py", options=["--count", "2"])
    found = kinds(folder)
    assert [(found[name]["calls"], found[name]["steps"]) for name in ("train", "evaluate", "predict")] == [
        (64, 2),
        (8, 2),
        (8, 2),
    ]
    assert found["train"]["parameters"] == PARAMETERS


def test_keras_with_a_seeded_function_keeps_its_results(record):
    folder = record("keras_fit.py", "seeded-function")
    assert kinds(folder)["train"]["calls"] == 64
    assert "timed but not traced" in notes("report", folder)


@pytest.mark.long
def test_two_processes_open_in_tensorboard(record, tf):
    folder = record("children.py", options=["--count", "2"])
    assert counts(folder) == {"initialize": 2, "train": 2000}
    assert len(set(column(view("steps", folder)["steps"], "process"))) == 2
    listing = json.loads(execute(tf, TOOLS / "tensorboard_listing.py", folder).stdout)
    assert len(listing) == 2
    for found in listing.values():
        assert 'name: "hidden/MatMul"' in found["graph"]
        assert ['node_name: "hidden/Relu"' in trace for trace in found["traces"]] == [True, True]


def test_own_run_options(record):
    folder = record("own_options.py", options=["--skip", "0", "--every", "1"])
    assert kinds(folder)["train"]["steps"] == 16
    assert column(view("calls", "--kind", "input", folder)["calls"], "failed") == [True] * 4


def test_threads_never_find_the_profiler_taken(record):
    folder = record("threads.py", options=["--every", "2"])
    assert counts(folder)["train"] == 200


def test_a_growing_graph_is_one_kind_and_constants_are_left_out(record):
    folder = record("growing.py", options=["--every", "5"])
    assert counts(folder)["train"] == 15
    assert ops("--by", "name", "--step", "2", folder)["Mul_12"]["line"] == line_of(
        PROGRAMS / "growing.py", "tf.multiply"
    )
    assert sum(path.stat().st_size for path in folder.rglob("*")) < 500000 * 4


def test_an_uncaught_error_prints_as_without_us(record):
    assert view("calls", record("tiny.py", "5", "raise", status=1))["calls"][-1]["failed"]


def test_python_36(record, tf_on_python36):
    assert kinds(record("keras_fit.py", python=tf_on_python36))["train"]["steps"] > 0


def test_the_examples_agree(tf, tmp_path):
    recorded = run("record", "-o", tmp_path / "a", "--", tf, "examples/mlp.py", "--steps", "100", cwd=ROOT)
    by_hand = execute(tf, "examples/mlp_run_options.py", tmp_path / "b", cwd=ROOT)
    assert by_hand.stdout.endswith(recorded.stdout)
    first, second = (ops("--step", "1", tmp_path / name)["MatMul"] for name in "ab")
    assert first["flops"] == second["flops"] == 2 * 128 * (784 * 512 + 2 * 512 * 128 + 2 * 128 * 10)
    for name in "ab":
        assert view("report", tmp_path / name)["summary"]["parameters"] == 785 * 512 + 513 * 128 + 129 * 10
        assert any(
            line.endswith(line_of(ROOT / "examples/mlp.py", '"hidden1"'))
            for line in ops("--by", "line", tmp_path / name)
        )


def test_a_blocked_trace_of_ours_does_not_fail_the_programs_own(tf, tmp_path):
    assert run("record", "-o", tmp_path, "--", tf, PROGRAMS / "blocked.py").stdout == "True\n" * 4
    assert "lowered to SOFTWARE_TRACE" in notes("report", tmp_path)


def test_function_calls_and_a_cost_model(record, tmp_path):
    folder = record("functions.py", tmp_path / "by-hand")
    for inputs in (folder, tmp_path / "by-hand"):
        report = view("report", "--strict", inputs)
        assert (report["summary"]["parameters"], report["summary"]["max_concurrency"]) == (9 * 4096, 1)
        [step] = view("steps", "--step", "0", inputs)["steps"]
        assert view("ops", "--step", "0", inputs)["summary"]["total_ns"] <= step["span_ns"] * 1.05
        call = ops(inputs)["SymbolicGradient"]
        assert (call["wait_ns"], call["line"]) == (
            call["total_ns"],
            line_of(PROGRAMS / "functions.py", "swish(hidden)"),
        )
        assert ops(inputs)["Sigmoid"]["line"] == call["line"]


def test_keras_models_in_one_graph_are_not_summed(record):
    folder = record("keras_sweep.py")
    found = {row["calls"]: name for name, row in kinds(folder).items() if name.startswith("train")}
    assert set(found) == {16, 32}
    assert kinds(folder)[found[32]]["steps"] >= 2
    assert "These steps use 201 of the graph's parameters" in notes("report", "--kind", found[32], folder)
