"""path and whatif on synthetic traces, whose answers follow from arithmetic."""

import functools
import random

import pytest
from support.cli import column, notes, run, view
from support.jobs import process
from support.synthetic import GPU, activity, field, function, node, op, trace, write

MS = 1_000_000


def step(folder, *records, **rows):
    """Each record is (name, type, start ms, duration ms, inputs)."""
    ops = [op(name, kind, start * MS, duration * MS, inputs) for name, kind, start, duration, inputs in records]
    return write(folder, {"synthetic": trace(*ops, **rows)})


def diamond(folder, order=()):
    """Branches of 30 and 20 ms, run one after the other between ops of 5 ms."""
    return step(
        folder,
        ("in", "Neg", 0, 5, []),
        ("long", "MatMul", 5, 30, ["in"]),
        ("short", "Exp", 35, 20, ["in", *order]),
        ("out", "Add", 55, 5, ["long", "short"]),
    )


def predicted_ms(folder, *change):
    return pytest.approx(view("whatif", folder, *change)["summary"]["predicted_ns"] / MS, abs=0.05)


def test_the_path_its_slack_and_what_waited(tmp_path):
    found = view("path", diamond(tmp_path))
    assert [found["summary"][key] for key in ("span_ns", "path_ns", "work_ns", "parallelism")] == [
        60 * MS,
        40 * MS,
        60 * MS,
        1.5,
    ]
    assert column(found["path"], "name") == ["in", "long", "out"]
    assert {row["name"]: row["slack_ns"] for row in found["slack"]} == {"in": 0, "long": 0, "short": 10 * MS, "out": 0}
    assert [(row["name"], row["waited_ns"], row["reason"], row["behind"]) for row in found["serialized"]] == [
        ("short", 30 * MS, "too few threads", "long")
    ]
    assert view("advise", tmp_path)["advice"][0]["rule"] == "few-threads"


@pytest.mark.parametrize(
    ("change", "span_ms"),
    [
        ("--threads 1", 60),
        ("--threads 2", 40),
        ("--speed-up MatMul=3", 40),
        ("--speed-up long=0.5", 90),
        ("--speed-up MatMul=3 --threads 2", 30),
        ("--remove short", 40),
        ("--remove short --threads 2", 40),
        ("--remove in|out --speed-up Exp=2", 40),
    ],
)
def test_changes_combine(tmp_path, change, span_ms):
    assert span_ms == predicted_ms(diamond(tmp_path), *change.split())
    found = view("whatif", tmp_path, *change.split())["summary"]
    assert found["speedup_low"] <= found["speedup"] <= found["speedup_high"]
    assert found["speedup"] == pytest.approx(60 / span_ms, rel=0.01) and found["replay_error"] < 0.001


@pytest.mark.parametrize(("change", "span_ms"), [("MatMul=2", 80), ("Exp=4", 85), ("PartitionedCall=2", 55)])
def test_a_change_reaches_the_ops_inside_a_function(tmp_path, change, span_ms):
    """Of the call's 90 ms, 40 are in products, 20 in exponentials, and 30 between them."""
    inner = [("product", "MatMul", 10 + 4 * turn, 2, []) for turn in range(20)]
    inner += [("power", "Exp", 12 + 4 * turn, 1, []) for turn in range(20)]
    step(tmp_path, ("in", "Neg", 0, 10, []), ("call", "PartitionedCall", 10, 90, ["in"]), *inner)
    library = function("f", [], [node("product", "MatMul"), node("power", "Exp")], "power:y:0")
    write(tmp_path, {"graph": node("in", "Neg") + node("call", "PartitionedCall", ["in"]) + field(2, library)})
    assert span_ms == predicted_ms(tmp_path, "--speed-up", change)


def test_threads_do_not_help_a_chain_of_control_edges(tmp_path):
    diamond(tmp_path, ["^long"])
    assert view("path", tmp_path)["summary"]["path_ns"] == 60 * MS
    assert column(view("path", tmp_path)["serialized"], "reason") == ["a control edge"]
    assert 60 == predicted_ms(tmp_path, "--threads", "8")
    assert 40 == predicted_ms(tmp_path, "--threads", "2", "--drop-control-deps", "short")
    rules = column(view("advise", tmp_path)["advice"], "rule")
    assert rules[0] == "control-deps" and "few-threads" not in rules


@pytest.mark.parametrize(("wait", "work"), [(10, 30), (30, 10)])
def test_a_prefetch_leaves_the_longer_of_reading_and_computing(tmp_path, wait, work):
    step(tmp_path, ("next", "IteratorGetNext", 0, wait, []), ("net", "MatMul", wait, work, ["next"]))
    assert view("whatif", tmp_path, "--prefetch")["summary"]["speedup"] == pytest.approx(40 / 30, rel=0.01)


def test_kernels_keep_the_order_of_their_stream(tmp_path):
    launches = [op("a", "Exp", 0, MS), op("b", "Neg", MS, MS, ["a"]), op("c", "Abs", 2 * MS, MS, ["a"])]
    kernels = [activity("a:Exp", MS, 10 * MS), activity("b:Neg", 11 * MS, 10 * MS), activity("c:Abs", 21 * MS, 5 * MS)]
    write(tmp_path, {"synthetic": trace(rows={GPU: launches, "/device:GPU:0/stream:7": kernels})})
    found = view("path", tmp_path)
    assert [(row["name"], row["role"]) for row in found["path"]] == [("a", "op"), *((name, "kernel") for name in "abc")]
    assert ("c", "one stream") in [(row["name"], row["reason"]) for row in found["serialized"]]
    assert 18 == predicted_ms(tmp_path, "--speed-up", "b=5")


def test_a_step_that_does_not_replay_predicts_nothing(tmp_path):
    step(tmp_path, ("a", "Exp", 0, 1, []), ("b", "Neg", 99, 1, ["a"]))
    found = view("whatif", tmp_path, "--remove", "a")["summary"]
    assert found["speedup"] is None and "too poor" in found["headline"]


@pytest.mark.parametrize(
    "change", ["--speed-up long", "--speed-up long=0", "--threads 0", "--remove (", "--remove lon"]
)
def test_a_change_that_means_nothing_is_refused(tmp_path, change):
    assert run("whatif", diamond(tmp_path), *change.split(), status=2).stderr


@pytest.mark.parametrize("seed", range(10))
def test_random_graphs_against_a_recursive_longest_path(tmp_path, seed):
    draw = random.Random(seed)
    durations = [draw.randint(1, 40) for _ in range(30)]
    inputs = [draw.sample(range(i), min(i, draw.randint(0, 3))) for i in range(30)]
    step(
        tmp_path, *((f"n{i}", "Add", sum(durations[:i]), durations[i], [f"n{j}" for j in inputs[i]]) for i in range(30))
    )

    @functools.cache
    def finish(i):
        return durations[i] + max(map(finish, inputs[i]), default=0)

    longest = max(map(finish, range(30)))
    found = view("path", tmp_path)
    assert found["summary"]["path_ns"] == longest * MS == sum(column(found["path"], "duration_ns"))
    assert longest == predicted_ms(tmp_path, "--threads", "30")
    # Graham's bound for any list scheduler.
    on_two = view("whatif", tmp_path, "--threads", "2")["summary"]["predicted_ns"] / MS
    assert max(longest, sum(durations) / 2) <= on_two <= (sum(durations) + longest) / 2 + 0.1


def test_dropping_control_edges_removes_no_op():
    assert "Removing an op" not in notes("whatif", "--example", "--drop-control-deps", "Adam.*")
    assert "Removing an op" in notes("whatif", "--example", "--remove", "Adam.*")


def test_a_lone_step_of_many_small_ops_is_replayed(tmp_path):
    """Each op takes 10 µs, and the next starts 10 µs later. The replay allows 9 µs for that."""
    chain = [op(f"n{i}", "Neg", i * 20_000, 10_000, [f"n{i - 1}"] if i else []) for i in range(1000)]
    summary = view("whatif", "--speed-up", "Neg=2", write(tmp_path, {"step": trace(*chain)}))["summary"]
    assert summary["replayed_ns"] == pytest.approx(19 * MS, rel=0.01)
    assert summary["speedup"] == pytest.approx(19 / 14, rel=0.02)


def test_unknown_use_of_cores_is_not_called_zero(tmp_path):
    traced = trace(
        *(op(f"branch{i}", "Exp", i * 90_000, 90_000, ["in"]) for i in range(1, 20)), op("in", "Neg", 0, 90_000)
    )
    write(tmp_path, process("main", [(0, 2 * MS, traced)], job="", usable_cores="2"))
    [finding] = [row for row in view("advise", tmp_path)["advice"] if row["rule"] == "few-threads"]
    assert "others were ready." in finding["evidence"]
