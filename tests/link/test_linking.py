"""Steps, kinds, graphs and GPU rows."""

import pytest
from support.cli import FIXTURES, column, kinds, line_of, notes, ops, run, view
from support.synthetic import EVENTS_HEADER, GPU, activity, node, op, trace, trace_event, write

MS = 10**6
CONV = FIXTURES / "conv"


def step(at_ms, duration_ms, names, trains=True):
    records = [op(name, "Add", at_ms * MS, duration_ms * MS) for name in names]
    return trace(*records, *[op("update", "ApplyAdam", at_ms * MS, 0)] * trains)


@pytest.fixture
def mixed(tmp_path):
    """A cold training step, two warm ones (one with summaries), and two evaluations."""
    steps = [step(0, 50, "abcdef"), step(100, 10, "abcdef"), step(200, 1, "ab", False), step(300, 12, "abcdefuvwxyz")]
    steps.append(step(400, 1, "ab", False))
    return write(tmp_path, {f"run2_step_{90 - number}_v3.pb": data for number, data in enumerate(steps)})


def test_steps_are_in_time_order_and_grouped_by_what_ran(mixed):
    rows = view("steps", mixed)["steps"]
    assert column(rows, "label") == [90, 89, 88, 87, 86]
    assert column(rows, "kind") == ["train", "train", "b", "train", "b"]
    assert column(rows, "cold") == [True, False, False, False, False]


@pytest.mark.parametrize(
    ("options", "total_ms"),
    [
        ([], 60 + 144),
        (["--kind", "b"], 4),
        (["--step", "0"], 300),
        (["--step", "1:2"], 62),
        (["--step", "3:"], 146),
        (["--all"], 508),
        (["--all", "--kind", "train"], 504),
        (["--step", ":2", "--kind", "train"], 360),
    ],
)
def test_selection(mixed, options, total_ms):
    assert ops(*options, mixed)["Add"]["total_ns"] == total_ms * MS


def test_what_is_left_out_is_noted_and_nothing_is_renumbered(mixed):
    assert "Left out: 1 cold step, 2 steps of other kinds (b)" in notes("ops", mixed)
    assert [(row["step"], row["start_ns"]) for row in view("steps", "--kind", "b", mixed)["steps"]] == [
        (2, 200 * MS),
        (4, 400 * MS),
    ]


def test_a_step_in_two_files_counts_once_and_the_richer_wins(tmp_path):
    plain = trace(op("a", "Add", 0, 5000))
    rich = trace(op("a", "Add", 0, 5000), rows={"/host:CPU": [activity("a:Add", 1000, 1000, thread=77)]})
    write(tmp_path, {"a_step_4": plain, "events": EVENTS_HEADER + trace_event("tag", rich), "z": plain})
    [row] = view("steps", tmp_path)["steps"]
    assert (row["path"], row["label"], row["executions"]) == (str(tmp_path / "events"), 4, 1)


def test_runs_of_one_model_in_two_folders_are_not_summed(tmp_path):
    write(
        tmp_path,
        {
            "small/1": step(0, 1, "ab"),
            "small/2": step(10, 1, "ab"),
            "big/1": step(20, 5, "ab"),
            "big/2": step(30, 5, "ab"),
        },
    )
    assert ops(tmp_path)["Add"]["total_ns"] == 20 * MS
    assert f"use --kind for train-2 in {tmp_path}/small" in notes("ops", tmp_path)
    assert ops("--kind", "train-2", tmp_path)["Add"]["total_ns"] == 4 * MS


def test_a_fused_op_and_a_gradient_go_to_the_line_of_the_convolution():
    found = ops(CONV)
    expected = line_of(FIXTURES / "make_traces.py", 'name="convolve"')
    assert found["_FusedConv2D"]["line"] == found["Conv2DBackpropFilter"]["line"] == expected


@pytest.mark.parametrize("files", [["tfprof_log", "graph.pb"], ["graph.pb"]])
def test_parameters_leave_out_optimizer_slots(files):
    inputs = [CONV / name for name in [*files, "step_1.run_metadata.pb"]]
    assert view("report", *inputs)["summary"]["parameters"] == 3 * 3 * 3 * 4 + 4 + 16 * 5
    assert ("inferred" in notes("report", *inputs)) == (len(files) == 1)


@pytest.mark.parametrize("other", [FIXTURES / "loop/graph.pb", CONV / "tfprof_log"], ids=["graph", "log"])
def test_a_file_from_another_model_is_left_out(other):
    own = FIXTURES / ("conv" if other.suffix else "loop") / "step_1.run_metadata.pb"
    assert f"{other}: this " in run("report", own, other).stderr
    assert ops(own, other) == ops(own)
    assert view("report", own, other)["summary"]["parameters"] is None
    run("report", "--strict", own, other, status=3)


@pytest.mark.parametrize(("width", "parameters"), [(8, 32), (9, None)])
def test_the_same_model_with_another_width_does_not_match(tmp_path, width, parameters):
    records = [op("w", "VariableV2", 0, 1, outputs=[[4, 8]]), op("update", "ApplyAdam", 5, 1, ["w"], [[4, 8]])]
    write(
        tmp_path,
        {
            "step": trace(*records),
            "graph": node("w", "VariableV2", dims=[4, width]) + node("update", "ApplyAdam", ["w"]),
        },
    )
    assert kinds(tmp_path)["train"]["parameters"] == parameters
    assert ("variable w has another shape" in run("report", tmp_path).stderr) == (parameters is None)


def test_records_with_no_label_take_their_type_from_the_graph(tmp_path):
    write(tmp_path, {"step": trace(op("_SOURCE", None, 0, 1), op("a", None, 1, 2))})
    assert set(ops(tmp_path)) == {"NoOp", "unknown"}
    assert set(ops(write(tmp_path, {"graph": node("a", "Relu")}))) == {"NoOp", "Relu"}


LAUNCH = op("m", "MatMul", 0, 3000)
KERNELS = [activity("m:MatMul", 5000, 20000), activity("m:MatMul", 30000, 10000), activity("unknown", 50000, 7000)]
COPY = activity("m:MatMul", 60000, 4000)


def test_synthetic_gpu_kernels_count_once_and_copies_not_at_all(tmp_path):
    rows = {
        GPU: [LAUNCH],
        "/device:GPU:0/stream:all": KERNELS,
        "/device:GPU:0/stream:7": [*KERNELS, COPY],
        "/device:GPU:0/memcpy": [COPY],
    }
    found = ops(write(tmp_path, {"step": trace(rows=rows)}))
    assert {name: (row["total_ns"], row["gpu_ns"], row["cpu_ns"]) for name, row in found.items()} == {
        "MatMul": (30000, 30000, 3000),
        "unknown": (7000, 7000, 0),
    }
    assert column(view("steps", tmp_path)["steps"], "span_ns") == [64000]
    assert column(view("info", tmp_path)["devices"], "kind") == ["gpu"]


def test_synthetic_gpu_time_without_kernels_is_unknown(tmp_path):
    assert ops(write(tmp_path, {"step": trace(rows={GPU: [LAUNCH]})}))["MatMul"]["gpu_ns"] is None
    assert "only launch times" in notes("report", tmp_path)


def test_the_graph_of_a_deeper_model_does_not_match(tmp_path):
    graph = b"".join(
        node(f"w{i}", "VariableV2", dims=[3]) + node(f"Adam/update_w{i}/A", "ApplyAdam", [f"w{i}"]) for i in range(2)
    )
    write(
        tmp_path,
        {
            "graph": graph,
            "step": trace(op("w0", "VariableV2", 0, 1), op("Adam/update_w0/A", "ApplyAdam", 5, 1, ["w0"])),
        },
    )
    assert "its update Adam/update_w1/A did not run" in run("report", tmp_path).stderr
    assert kinds(tmp_path)["train"]["parameters"] is None


@pytest.mark.parametrize(("width", "status"), [(16, 0), (64, 3)])
def test_an_embedding_of_another_width_does_not_match(tmp_path, width, status):
    graph = node("table", "VarHandleOp", dims=[1000, width]) + node("look", "ResourceGather", ["table"])
    records = [
        op("table", "VarHandleOp", 0, 1, outputs=[[]]),
        op("look", "ResourceGather", 5, 1, ["table"], [[8, 5, 16]]),
    ]
    run("report", "--strict", write(tmp_path, {"graph": graph, "step": trace(*records)}), status=status)


def test_a_graph_saved_before_a_few_ops_were_added_still_matches(tmp_path):
    graph = node("w", "VariableV2", dims=[3]) + node("update", "ApplyAdam", ["w"])
    records = [
        op("w", "VariableV2", 0, 1),
        op("update", "ApplyAdam", 5, 1, ["w"]),
        op("added_by_a_hook", "Identity", 9, 1),
    ]
    assert kinds("--strict", write(tmp_path, {"graph": graph, "step": trace(*records)}))["train"]["parameters"] == 3
