"""Real traces whose answers were worked out with TensorFlow's own classes."""

import collections
import gzip
import json

import pytest
from support.cli import arrows, chrome, column, notes, ops, run, view

SAMPLES = ["mlp", "cnn", "lstm", "cluster"]


def truth(corpus, sample):
    found = json.loads((corpus / "tf114" / sample / "truth.json").read_text())
    return found, [found["steps"][f"step_{step}.run_metadata.pb"] for step in range(3)]


@pytest.mark.parametrize("sample", SAMPLES)
def test_steps_and_ops_equal_the_truth(corpus, sample):
    folder = corpus / "tf114" / sample
    whole, steps = truth(corpus, sample)
    rows = view("steps", "--strict", folder)["steps"]
    assert [(row["executions"], row["span_ns"], row["start_ns"]) for row in rows] == [
        (step["count"], step["span_ns"], step["start_ns"] - steps[0]["start_ns"]) for step in steps
    ]
    for number, step in enumerate(steps):
        for by, key in (("type", "op_types"), ("device", "devices")):
            found = {
                name: (row["executions"], row["total_ns"])
                for name, row in ops("--by", by, "--step", number, folder).items()
            }
            assert found == {name: (facts["count"], facts["total_ns"]) for name, facts in step[key].items()}
    for inputs in ([folder], [folder / "graph.pb", folder / "step_1.run_metadata.pb"]):
        assert view("report", *inputs)["summary"]["parameters"] == whole["trainable_parameters"]


@pytest.mark.parametrize("sample", SAMPLES)
def test_peaks_equal_the_truth(corpus, sample):
    whole, steps = truth(corpus, sample)
    for number, step in enumerate(steps):
        memory = view("memory", "--step", number, corpus / "tf114" / sample)
        assert {
            (row["device"], row["allocator"]): (row["peak_bytes"], row["allocated_bytes"])
            for row in memory["allocators"]
        } == {
            (device, name): (facts["peak_bytes"], facts["allocated_bytes"])
            for device, found in step["devices"].items()
            for name, facts in found["allocators"].items()
        }
        assert sum(column(memory["at_peak"], "size_bytes")) == sum(column(memory["allocators"], "peak_bytes"))
        weights = sum(row["size_bytes"] for row in memory["categories"] if row["category"] == "weights")
        assert weights == pytest.approx(4 * whole["trainable_parameters"], rel=0.01)


def test_mlp_flops(corpus):
    found = ops("--step", "1", corpus / "tf114/mlp")
    assert found["MatMul"]["flops"] == 52690944
    assert found["_FusedMatMul"]["flops"] == 52035584 + 66816


@pytest.mark.parametrize(("sample", "products"), [("cnn", 207249408), ("lstm", 126074880), ("cluster", 2 * 104726528)])
def test_products_and_convolutions(corpus, sample, products):
    absorbed = {
        "cnn": 32 * (28 * 28 * 16 + 14 * 14 * 32 + 2 * 64 + 10),
        "lstm": 32 * (8 * 512 + 10),
        "cluster": 2 * 66816,
    }
    found = ops("--step", "1", corpus / "tf114" / sample)
    assert (
        sum(row["flops"] for name, row in found.items() if "MatMul" in name or "Conv2D" in name)
        == products + absorbed[sample]
    )


@pytest.mark.parametrize("sample", SAMPLES)
def test_the_export_has_each_op_once_and_the_true_peaks(corpus, sample):
    step = truth(corpus, sample)[1][1]
    events = chrome("--step", "1", corpus / "tf114" / sample)
    executions = [event for event in events if event.get("cat") == "Op"]
    assert (len(executions), round(sum(column(executions, "dur")) * 1000)) == (step["count"], step["total_ns"])
    transfers = [event["args"]["size_bytes"] for event in events if event.get("cat") == "Transfer"]
    assert (len(transfers), sum(transfers)) == (step["transfers"]["count"], step["transfers"]["bytes"])
    peaks = collections.Counter()
    for event in events:
        if event["ph"] == "C":
            peaks[event["pid"]] = max(peaks[event["pid"]], event["args"]["bytes"])
    expected = [
        device["allocators"]["cpu"]["peak_bytes"] for device in step["devices"].values() if device["allocators"]
    ]
    assert sorted(filter(None, peaks.values())) == sorted(filter(None, expected))


@pytest.mark.parametrize(("sample", "labels"), [("events", [9, 19, 29]), ("estimator", [10, 20])])
def test_event_folders(corpus, sample, labels):
    assert column(view("steps", "--strict", corpus / "tf114" / sample)["steps"], "label") == labels
    assert view("report", corpus / "tf114" / sample)["summary"]["parameters"] == 17 * 8 + 9 * 10


def test_profiler_hooks_lanes_are_not_taken_for_threads(corpus):
    names = [event["args"]["name"] for event in chrome(corpus / "tf114/estimator") if event["name"] == "thread_name"]
    assert names and not any(name.startswith(("tf_", "Thread")) for name in names)


@pytest.mark.parametrize("graph", SAMPLES)
@pytest.mark.parametrize("sample", SAMPLES)
def test_only_a_models_own_graph_fits(corpus, sample, graph):
    inputs = [corpus / "tf114" / sample / "step_1.run_metadata.pb", corpus / "tf114" / graph / "graph.pb"]
    run("report", "--strict", *inputs, status=0 if sample == graph else 3)


def test_other_samples_match_their_graphs(corpus):
    for sample in ("tf114/frozen", "tf2/v1_mlp"):
        assert view("report", "--strict", corpus / sample)["summary"]["steps"] > 0


def test_unrelated_runs_are_listed_and_not_summed(corpus):
    assert ops(corpus / "tf114") == ops(corpus / "tf114/cnn")
    assert "unrelated runs" in notes("ops", corpus / "tf114")


@pytest.mark.parametrize(
    ("graph", "batch", "products"),
    [("mlp/graph.pbtxt", 128, 104726528), ("mlp/graph_no_shapes.pb", 128, 104726528), ("cnn/graph.pb", 32, 207249408)],
)
def test_a_model_with_no_trace_has_the_flops_that_really_ran(corpus, graph, batch, products):
    found = ops("--batch-size", batch, corpus / "tf114" / graph)
    assert sum(row["flops"] for name, row in found.items() if "MatMul" in name or "Conv2D" in name) == products


def test_tfprofs_profile_has_its_steps_and_lines(corpus):
    assert column(view("steps", corpus / "tf114/profile_context")["steps"], "label") == [5, 6, 7]
    assert any("make_tf114.py:" in name for name in ops("--by", "line", corpus / "tf114/profile_context"))


def test_tensorflow_2_steps_and_ops(corpus):
    assert sum(column(view("steps", corpus / "tf2/function")["steps"], "executions")) == 69
    for sample in ("function", "keras", "xla"):
        assert len(view("steps", corpus / "tf2" / sample)["steps"]) == 3


def test_arrows_join_the_ops_that_timeline_py_lists_as_inputs(corpus):
    theirs = json.loads(gzip.decompress((corpus / "tf114/lstm/timeline.json.gz").read_bytes()))["traceEvents"]
    nodes = [event["args"] for event in theirs if event["ph"] == "X" and event["name"] != "unknown"]
    expected = {(node[key].split(":")[0].lstrip("^"), node["name"]) for node in nodes for key in node if "input" in key}
    ran = set(column(nodes, "name"))
    expected = {(source, target) for source, target in expected if source in ran}
    ours = arrows(chrome("--step", "1", corpus / "tf114/lstm"))
    assert {(source["args"]["name"], target["args"]["name"]) for source, target in ours} == expected
