"""A model with no trace: dense layers of 6 to 4 and 4 to 3."""

import pytest
from support.cli import FIXTURES, column, notes, ops, view
from support.synthetic import node, write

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
