"""What the pages' own routes answer, against arithmetic and the views."""

import tarfile

import pytest
from support.cli import FIXTURES, column, view
from support.graphs import placeholder, weight
from support.server import serving
from support.synthetic import node, op, trace, write

US = 1000


def unpacked(name, folder):
    with tarfile.open(next((FIXTURES / "gallery").rglob(f"{name}.tar.xz"))) as archive:
        archive.extractall(folder)
    return folder / name, folder / f"{name}-fixed"


@pytest.mark.parametrize("buckets", [2, 600])
def test_the_curve_falls_again_after_a_brief_peak(tmp_path, buckets):
    changes = [(10 * US, 100), (20 * US, 900), (30 * US, -900), (9000 * US, -100)]
    write(tmp_path, {"step": trace(op("a", "Neg", 0, 10_000 * US, allocations=changes))})
    with serving(tmp_path) as server:
        points = server.rows("curve", "points", allocator=0, step=0, buckets=buckets)
        [live] = server.rows("live", "points", allocator=0, step=0, at=4000 * US)
    assert max(column(points, "size_bytes")) == 1000
    assert [row["size_bytes"] for row in points if row["time_ns"] <= 4000 * US][-1] == live["size_bytes"] == 100


def test_the_process_reaches_its_peak_and_the_leaking_line_grows(tmp_path):
    recording, _ = unpacked("memory_leak", tmp_path)
    memory = view("memory", recording)
    with serving(recording) as server:
        resident, held = (server.rows("memory-history", table) for table in ("resident", "held"))
    assert max(column(resident, "size_bytes")) == pytest.approx(memory["summary"]["process_peak_bytes"], rel=0.01)
    leaking = [row["size_bytes"] for row in held if row["line"] == memory["host"][0]["line"]]
    assert leaking[0] == 0 and max(leaking) == pytest.approx(100 * 256 * 1536 * 4, rel=0.1)


def test_a_kind_among_the_calls_of_another_has_no_period_to_plot(tmp_path):
    recording, _ = unpacked("graph_growth", tmp_path)
    with serving(recording) as server:
        alone, iterations = server.rows("trend", "trend", kind="train"), server.rows("trend", "trend")
    assert set(column(alone, "period_ns")) == {None}
    assert any(column(iterations, "period_ns"))


def test_both_sides_have_the_memory_of_a_whole_iteration(tmp_path):
    """A call that only sets the learning rate leads the first side."""
    [persistent] = [
        row for row in view("diff", *unpacked("graph_growth", tmp_path))["memory"] if row["name"] == "persistent"
    ]
    weights_bytes = 4 * (785 * 512 + 513 * 10)
    assert (persistent["before_bytes"], persistent["after_bytes"]) == pytest.approx((weights_bytes,) * 2, rel=0.01)


@pytest.mark.parametrize(("given", "rows"), [({"batch-size": 5}, 5), ({"shape": "x=7,3"}, 7)])
def test_a_saved_graph_takes_the_sizes_that_are_given(tmp_path, given, rows):
    write(tmp_path, {"graph.pb": placeholder("x", [-1, 3]) + weight("w", [3, 4]) + node("y", "MatMul", ["x", "w"])})
    with serving(tmp_path / "graph.pb") as server:
        nodes = server.rows("model", "nodes", **given)
    assert [row["flops"] for row in nodes if row["name"] == "y"] == [2 * rows * 3 * 4]
