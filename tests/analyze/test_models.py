"""A model with no trace: dense layers of 6 to 4 and 4 to 3."""

import pytest
from support.cli import FIXTURES, column, notes, ops, view
from support.synthetic import field, function, node, write

FORMATS = FIXTURES / "formats"
GRAPHS = ["frozen.pb.gz", "saved_model.pb.gz", "model.meta.gz"]


@pytest.mark.parametrize("name", [*GRAPHS, "model.index.gz"])
def test_parameters_by_scope(name):
    found = {scope: row["parameters"] for scope, row in ops("--by", "scope", FORMATS / name).items()}
    assert found == {"hidden": 6 * 4 + 4, "head": 4 * 3 + 3}
    summary = view("report", FORMATS / name)["summary"]
    assert (summary["parameters"], summary["span_ns"]) == (43, None)


@pytest.mark.parametrize("name", GRAPHS)
def test_flops_need_a_batch_size(name):
    found = {scope: row["flops"] for scope, row in ops("--by", "scope", "--batch-size", 10, FORMATS / name).items()}
    assert found == {"hidden": 10 * (2 * 6 * 4 + 4 + 4), "head": 10 * (2 * 4 * 3 + 3)}
    assert ops(FORMATS / name)["MatMul"]["flops"] is None
    assert "--batch-size" in notes("ops", FORMATS / name)


def test_gradients_are_counted_only_where_the_optimizer_needs_them():
    found = ops("--batch-size", 6, FIXTURES / "conv/graph.pb")
    traced = ops(FIXTURES / "conv")
    assert "Conv2DBackpropInput" not in found
    assert all(found[name]["flops"] == traced[name]["flops"] for name in ("MatMul", "Conv2DBackpropFilter"))


def test_ops_that_cannot_be_counted_are_listed(tmp_path):
    write(tmp_path, {"graph": node("x", "Placeholder", dims=[2, 2]) + node("y", "Svd", ["x"])})
    assert column(view("ops", tmp_path)["uncounted"], "type") == ["Svd"]


def test_an_op_log_alone_is_explained():
    assert "only source lines" in notes("report", FIXTURES / "conv/tfprof_log")


def variable(name, dims):
    return node(name, "VarHandleOp", dims=dims, dtype=field(6, 1))


@pytest.mark.parametrize(
    "names",
    [
        ["dense/kernel", "dense/kernel/Adam", "dense/kernel/Adam_1"],
        ["dense/kernel", "training/Adam/dense/kernel/m", "Adam/dense/kernel/v"],
        ["optimizer/_trainable_variables/0", "optimizer/_variables/2"],
        ["variables/0", "_all_variables/0"],
    ],
)
def test_slots_and_copies_are_not_parameters(tmp_path, names):
    write(tmp_path, {"graph": b"".join(variable(name, [3, 5]) for name in names) + variable("Adam/beta_1", [])})
    assert view("report", tmp_path)["summary"]["parameters"] == 15


@pytest.mark.parametrize(("signatures", "flops"), [(0, None), (1, 2 * 2 * 3 * 5), (2, 2 * 2 * 3 * 5)])
def test_a_model_that_serves_is_counted_once(tmp_path, signatures, flops):
    graph = node("x", "Placeholder", dims=[2, 3]) + variable("d/kernel", [3, 5])
    graph += variable("d/kernel_1", [3, 5]) * (signatures > 0)
    for number in range(signatures):
        graph += node(
            f"call{number}", "PartitionedCall", ["x", "d/kernel_1"], f=field(10, field(1, "signature_wrapper"))
        )
    library = function("signature_wrapper", ["a", "b"], [node("m", "MatMul", ["a", "b"])], "m:product:0")
    summary = view("report", write(tmp_path, {"graph": graph + field(2, library)}))["summary"]
    assert (summary["parameters"], summary["flops"]) == (15, flops)
