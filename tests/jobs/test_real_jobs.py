"""Real TensorFlow jobs. Every worker sleeps for 30 ms in a step, and the slow one for 130."""

import json
import sys

import pytest
from support.cli import PROGRAMS, ROOT, STEPSCOPE, TOOLS, column, execute, line_of, view
from support.jobs import MS, SERVER, by_worker, isolated, mpirun, stragglers, task

CLUSTER = {"ps": ["localhost:2220"], "worker": ["localhost:2221", "localhost:2222"]}
PROGRAM = PROGRAMS / "cluster.py"


def record(tf, folder, mode, slow, cluster=CLUSTER):
    launcher = [sys.executable, ROOT / "tests/support/launch.py", STEPSCOPE, folder / "job", json.dumps(cluster)]
    assert isolated(*launcher, tf, PROGRAM, mode, slow, folder).stderr.count("the recording is in") == 1
    return folder / "job"


def assert_slow(path, worker, name, program=PROGRAM):
    result = view("workers", path)
    culprit = result["slow_ops"][0]
    assert (stragglers(result), culprit["name"]) == ([worker], name)
    assert culprit["line"].endswith(line_of(program, 'name="fetch"'))
    assert culprit["excess_ns"] == pytest.approx(100 * MS, rel=0.4)
    for command in ("advise", "report"):
        [finding] = [row for row in view(command, path)["advice"] if row["rule"] == "straggler"]
        assert worker in finding["evidence"] and finding["ops"][0] == name
    return result


@pytest.fixture(scope="module")
def synchronous(tf, tmp_path_factory):
    return record(tf, tmp_path_factory.mktemp("sync"), "sync", 1)


def test_a_slow_worker_is_named_though_all_keep_in_step(synchronous):
    assert sorted(path.name for path in synchronous.glob("*-?")) == ["worker-0", "worker-1"]
    result = assert_slow(synchronous, task(1), "fetch")
    assert by_worker(result["workers"])[task(0)]["wait_ns"] > 60 * MS
    assert set(column(result["workers"], "kind")) == {"train"}
    # Each step reads 161 weights of 4 bytes, and a token of 8.
    sent = [row["per_step_bytes"] for row in result["traffic"] if row["sender"] == SERVER]
    assert sent == [161 * 4 + 8] * 2
    assert not {"input-serial", "control-deps"} & set(column(view("advise", synchronous)["advice"], "rule"))


def test_the_path_of_the_fast_worker_goes_through_the_slow_one(synchronous):
    steps = [row for row in view("steps", synchronous)["steps"] if (row["process"], row["label"]) == ("worker-0", 8)]
    result = view("path", "--step", max(steps, key=lambda row: row["executions"])["step"], synchronous)
    assert {SERVER, task(0), task(1)} == set(column(result["path"], "worker"))
    assert (task(1), "fetch") in [
        (row["worker"], row["name"]) for row in result["path"] if row["duration_ns"] > 50 * MS
    ]


def test_shifted_clocks_are_recovered(tf, synchronous, tmp_path):
    shifts = {task(0): 50, task(1): -50}
    words = [f"{name}={ms}" for name, ms in shifts.items()]
    execute(tf, TOOLS / "shift_clock.py", synchronous, tmp_path / "job", *words)
    assert column(view("workers", synchronous)["clocks"], "offset_ns") == [0, 0, 0]
    clocks = by_worker(assert_slow(tmp_path / "job", task(1), "fetch")["clocks"])
    for name, ms in shifts.items():
        assert abs(clocks[name]["offset_ns"] - ms * MS) <= clocks[name]["uncertainty_ns"] < 15 * MS
    spans = [sorted(column(view("steps", path)["steps"], "span_ns")) for path in (synchronous, tmp_path / "job")]
    assert spans[1] == pytest.approx(spans[0], abs=2 * max(column(clocks.values(), "uncertainty_ns")))


def test_with_none_planted_none_is_named(tf, tmp_path):
    path = record(tf, tmp_path, "async", -1)
    result = view("workers", path)
    assert (column(result["workers"], "worker"), stragglers(result)) == ([task(0), task(1), SERVER], [])
    assert "straggler" not in column(view("advise", path)["advice"], "rule")


@pytest.mark.long
def test_an_asynchronous_estimator(tf, tmp_path):
    cluster = {"ps": ["localhost:2220"], "chief": ["localhost:2221"], "worker": ["localhost:2222"]}
    result = assert_slow(record(tf, tmp_path, "estimator", 0, cluster), task(0), "fetch")
    assert column(result["workers"], "worker") == ["/job:chief/task:0", task(0), SERVER]


@pytest.mark.long
def test_one_graph_with_a_tower_on_each_worker(tf, tmp_path):
    config = json.dumps({"cluster": CLUSTER, "task": {"type": "worker", "index": 0}})
    command = [STEPSCOPE, "record", "-o", tmp_path / "job", "--", tf, PROGRAM, "in-graph", 1, tmp_path]
    isolated(*command, env={"TF_CONFIG": config})
    assert_slow(tmp_path / "job", task(1), "tower_1/fetch")
    assert {SERVER, task(1)} <= set(column(view("path", tmp_path / "job")["path"], "worker"))


@pytest.mark.long
def test_ranks_under_mpirun(tf, tmp_path):
    program = PROGRAMS / "ranks.py"
    done = mpirun("-n", 2, STEPSCOPE, "record", "-o", tmp_path / "job", "--", tf, program, 0, tmp_path)
    assert done.stderr.count("the recording is in") == 1
    result = assert_slow(tmp_path / "job", "rank-0", "fetch", program)
    assert column(result["clocks"], "basis") == ["reference", "same host"]
