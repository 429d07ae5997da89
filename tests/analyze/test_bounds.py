"""Ops against a machine of two cores, each of 100 GFLOP/s, 100 GB/s of cache and 10 GB/s of memory."""

import pytest
from support.cli import run, view
from support.machine import manifest
from support.recordings import Process
from support.synthetic import GPU, field, node, op, trace, write

MS = 1_000_000
SQUARE = [1000, 1000]


def rows_of(folder, *records, rows=None, limits=True, by="name", disturbed=False):
    process = Process()
    process.call(process.kind(), 5, 0, 200 * MS, step=trace(op("a", "Const", 0, 0, [], [SQUARE]), *records, rows=rows))
    write(folder, {**process.files(), **(manifest(disturbed=disturbed) if limits else {})})
    return {row["name"]: (row["bound"], row["limit_share"]) for row in view("ops", "--by", by, folder)["ops"]}


def near(bound, share):
    return bound, pytest.approx(share, rel=0.01)


def product(name, start=0):
    return op(name, "MatMul", start, 40 * MS, ["a", "a"], [SQUARE])


def test_each_bound(tmp_path):
    rows = rows_of(
        tmp_path,
        product("product"),
        op("sum", "Add", 40 * MS, 6 * MS, ["a", "product"], [SQUARE]),
        op("part", "Slice", 46 * MS, 40_000, ["a"], [[100, 1000]]),
        op("tiny", "Neg", 47 * MS, 5000, [], [[4]]),
        op("sort", "TopKV2", 48 * MS, 9 * MS, ["a"], [SQUARE]),
    )
    assert rows["product"] == near("compute", 2e9 / 200e9 / 0.040)
    assert rows["sum"] == near("memory", 12e6 / 20e9 / 0.006)
    assert rows["part"] == near("memory", 0.8e6 / 100e9 / 40e-6)
    assert rows["tiny"][0] == "overhead" and rows["sort"] == (None, None)


def test_ops_side_by_side_share_the_cores(tmp_path):
    assert rows_of(tmp_path, product("one"), product("two"), by="type")["MatMul"] == near("compute", 2e9 / 100e9 / 0.04)


def test_unknown_without_limits_and_on_a_gpu(tmp_path):
    assert rows_of(tmp_path / "old", product("p"), limits=False)["p"] == (None, None)
    assert rows_of(tmp_path / "gpu", rows={GPU: [product("p")]})["p"] == (None, None)


@pytest.mark.parametrize("disturbed", [False, True])
def test_cores_that_were_measured_as_one_do_not_bring_ops_nearer_the_limit(tmp_path, disturbed):
    assert rows_of(tmp_path, product("p"), disturbed=disturbed)["p"] == near("compute", 2e9 / 200e9 / 0.040)
    assert ("estimate" in " ".join(view("ops", tmp_path)["notes"])) == disturbed
    assert [row["flops_per_second"] is None for row in view("info", tmp_path)["limits"]] == [False, disturbed]


def test_the_limits_survive_the_chrome_export(tmp_path):
    rows_of(tmp_path / "r", product("p"))
    run("export", "--to", "chrome", "-o", tmp_path / "r.json", tmp_path / "r")
    original, copy = (view("info", tmp_path / name)["limits"] for name in ("r", "r.json"))
    assert copy == original and [row["flops_per_second"] for row in copy] == pytest.approx([100e9, 200e9], rel=0.001)


@pytest.mark.parametrize(
    ("equation", "shapes", "flops"),
    [
        ("bij,jk->bik", [[8, 3, 5], [5, 7]], 2 * 8 * 3 * 5 * 7),
        ("...ij,...jk->...ik", [[4, 1, 3, 5], [6, 5, 7]], 2 * 4 * 6 * 3 * 5 * 7),
        ("ij,k->ik", [[3, 5], [7]], 3 * 4 + 2 * 3 * 7),
        ("iij,jk->ik", [[3, 3, 5], [5, 7]], 2 * 3 * 5 * 7),
        ("a...,...->a...", [[3, 5, 1], [7]], 2 * 3 * 5 * 7),
        ("ii->", [[3, 3]], 2),
        ("ii->i", [[3, 3]], 0),
        ("...ij->...ji", [[2, 3, 5]], 0),
        ("ij->i", [[3, 5]], 3 * 4),
        ("ij,jk->ik", [[3], [5, 7]], None),
    ],
)
def test_einsum(tmp_path, equation, shapes, flops):
    names = ["a", "b"][: len(shapes)]
    operands = [op(name, "Const", 0, 0, [], [shape]) for name, shape in zip(names, shapes)]
    graph = node("e", "Einsum", names, equation=field(2, equation))
    write(tmp_path, {"step": trace(*operands, op("e", "Einsum", 0, MS, names)) + field(3, graph)})
    assert view("ops", tmp_path)["ops"][0]["flops"] == flops


def test_a_product_with_no_shape_of_its_own(tmp_path):
    operands = [op("a", "Const", 0, 0, [], [[3, 5]]), op("b", "Const", 0, 0, [], [[5, 7]])]
    write(tmp_path, {"step": trace(*operands, op("p", "MatMul", 0, MS, ["a", "b"]))})
    assert view("ops", tmp_path)["ops"][0]["flops"] == 2 * 3 * 5 * 7
