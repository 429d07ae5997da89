"""The real tools read our exports."""

import collections
import json
import re
import resource
import shutil
from pathlib import Path

import pytest
from support.cli import FIXTURES, ROOT, TOOLS, column, execute, line_of, run, view
from support.synthetic import CPU, GPU, activity, op, trace, write
from support.traces import CONV, CONV_TYPES, ODD_NAMES, write_odd_names


def export(to, folder, *inputs):
    run("export", "--to", to, "-o", folder / to, *inputs)
    return folder / to


def by_type(events):
    """The number of runs and their nanoseconds, from Chrome's kind of event."""
    times = collections.defaultdict(list)
    for event in events:
        if "name" in event.get("args", {}) and event["ph"] != "M":
            times[event["name"]].append(round(event.get("dur", 0) * 1000))
    return {kind: (len(ns), sum(ns)) for kind, ns in times.items()}


@pytest.fixture
def pprof(consumers):
    def top(path, measure, *options):
        """Each function's own amount, and that with what it calls."""
        words = ["-top", "-nodefraction=0", "-unit=" + ("ns" if measure in ("time", "gpu", "python") else "B")]
        done = execute(consumers / "pprof", *words, "-symbolize=none", "-sample_index=" + measure, *options, path)
        assert done.stderr == ""
        found = re.findall(r"^ *(\d+)\S* +\S+% +\S+% +(\d+)\S* +\S+% +(.*)", done.stdout, re.MULTILINE)
        return {name: (int(own), int(total)) for own, total, name in found}

    return top


def test_pprof_has_time_and_flops_by_stack(pprof, tmp_path):
    path = export("pprof", tmp_path, CONV)
    runs, times = pprof(path, "executions"), pprof(path, "time")
    assert {kind: (runs[kind][0], own) for kind, (own, _) in times.items() if own} == CONV_TYPES
    line = line_of(FIXTURES / "make_traces.py", 'name="project"')
    products = pprof(path, "flops", "-lines", "-focus=MatMul")
    assert products[f"make_traces.py:conv {line}"] == (0, 3 * 2 * 6 * 16 * 5)  # The product and its two gradients.


def test_pprof_has_memory_and_kernels_and_puts_ops_with_no_stack_under_scopes(pprof, tmp_path):
    records = [
        op("a/b/first", "A", 0, 9000, allocations=[(1000, 100), (4000, -100), (6000, 7)]),
        op("a/second", "B", 0, 2000, allocations=[(2000, 30)]),
    ]
    kernels = {GPU: [op("c", "C", 0, 1000)], "/device:GPU:0/stream:all": [activity("c:C", 2000, 5000)]}
    path = export("pprof", tmp_path, write(tmp_path / "in", {"step": trace(*records, rows=kernels)}))
    assert pprof(path, "allocated") == {"A": (107, 107), "B": (30, 30), "a/": (0, 137), "a/b/": (0, 107)}
    assert pprof(path, "peak")["a/"] == (0, 130)
    assert pprof(path, "gpu") == pprof(path, "time", "-tagfocus=device=GPU") == {"C": (5000, 5000)}


def test_pprof_has_the_sampled_python_stacks(pprof, tmp_path):
    [sampled] = view("sql", "SELECT sum(weight_ns) AS ns FROM samples", "--example")["rows"]
    stacks = pprof(export("pprof", tmp_path, "--example"), "python")
    assert sum(own for own, _ in stacks.values()) == sampled["ns"] and "mlp.py:main" in stacks


def test_pprof_reads_odd_names(consumers, tmp_path):
    path = export("pprof", tmp_path, write_odd_names(tmp_path / "in"))
    listing = execute(consumers / "pprof", "-raw", path).stdout
    assert [name for name in ODD_NAMES if f"node:[{name}]" in listing] == ODD_NAMES
    assert "flops" not in listing  # There are no shapes, and unknown is not zero.


def sqlite3(path, query):
    return json.loads(execute("sqlite3", "-readonly", "-json", path, query).stdout)


def test_sqlite3_reads_every_table(tmp_path):
    path = export("sqlite", tmp_path, CONV)
    assert sqlite3(path, "PRAGMA integrity_check") == [{"integrity_check": "ok"}]
    found = sqlite3(path, "SELECT type, count(*) AS runs, sum(duration_ns) AS ns FROM executions GROUP BY type")
    assert {row["type"]: (row["runs"], row["ns"]) for row in found} == CONV_TYPES
    tables = column(view("sql", "SELECT table_name FROM tables", CONV)["rows"], "table_name")
    assert column(sqlite3(path, "SELECT name FROM sqlite_master WHERE type = 'table'"), "name") == [*tables, "notes"]
    counts = " UNION ALL ".join(f"SELECT count(*) AS n FROM {table}" for table in tables)
    assert sqlite3(path, counts) == view("sql", counts, CONV)["rows"]
    assert (
        column(sqlite3(path, "SELECT note FROM notes WHERE table_name = 'ops'"), "note") == view("ops", CONV)["notes"]
    )


def test_sqlite3_reads_odd_names(tmp_path):
    path = export("sqlite", tmp_path, write_odd_names(tmp_path / "in"))
    assert column(sqlite3(path, "SELECT name FROM executions"), "name") == ODD_NAMES


@pytest.fixture(scope="module")
def tensorboard(tf, tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    runs = {f"{name}/step": trace(op(name, "Add", start, 1000)) for name, start in (("a", 0), ("b", 10**9))}
    inputs = {
        "conv": [CONV],
        "example": ["--example", "--step", "2:3"],
        "odd": [write_odd_names(folder / "odd-in")],
        "two": [write(folder / "two-in", runs), "--all"],
    }
    for name, words in inputs.items():
        run("export", "--to", "tensorboard", "-o", folder / name, *words)
    done = execute(tf, TOOLS / "tensorboard_pages.py", CONV, *(folder / name for name in inputs))
    return json.loads(done.stdout)


def test_tensorboard_serves_the_graph_with_its_figures_and_a_timeline(tensorboard):
    nodes, figures = tensorboard["original"]
    assert tensorboard["conv"]["graphs"] == {".": nodes}
    [ours], [timeline] = tensorboard["conv"]["figures"].values(), tensorboard["conv"]["timelines"].values()
    executed = sorted(record for record in figures if record[0] == CPU)
    # TensorFlow rounds both ends of an op to microseconds, and we round its length.
    assert sorted(ours) == [[*record[:2], pytest.approx(record[2], abs=1), record[3]] for record in executed]
    assert by_type(timeline) == CONV_TYPES


def test_tensorboard_has_a_tag_for_each_step_and_a_run_for_each_folder(tensorboard):
    example = tensorboard["example"]
    assert sorted(example["figures"]) == sorted(example["timelines"]) == ["step_2_train", "step_3_train"]
    assert tensorboard["two"]["graphs"] == {"0_a": {"a": ["Add", []]}, "1_b": {"b": ["Add", []]}}
    assert len(tensorboard["two"]["timelines"]) == 2


def test_tensorboard_reads_odd_names(tensorboard):
    [timeline] = tensorboard["odd"]["timelines"].values()
    assert [event["args"]["name"] for event in timeline if event["ph"] == "X"] == ODD_NAMES
    assert list(tensorboard["odd"]["graphs"]["."]) == ODD_NAMES


def test_chromes_parser_puts_every_op_on_a_named_track(consumers, tmp_path):
    def tracks(source):
        script = Path(__file__).with_name("consumers") / "devtools.mjs"
        return json.loads(execute("node", script, consumers, export("chrome", tmp_path, source)).stdout)

    found = tracks(CONV)
    assert by_type(event for track in found for event in track["entries"]) == CONV_TYPES
    assert any(track["name"].startswith("tf_Compute") for track in found)
    [track] = tracks(write_odd_names(tmp_path / "in"))
    assert [event["args"]["name"] for event in track["entries"]] == ODD_NAMES


@pytest.mark.parametrize("to", ["pprof", "sqlite", "tensorboard"])
def test_a_failed_export_leaves_nothing(to, tmp_path):
    before = {} if to == "tensorboard" else {"out": b"old"}
    done = run(
        *("export", "--to", to, "-o", write(tmp_path, before) / "out", "--example", "--force"),
        status=3,
        env={"TMPDIR": tmp_path},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)),
    )
    assert "cannot" in done.stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_folder_export_keeps_a_folder_with_other_files(tmp_path):
    shutil.copytree(ROOT / "examples" / "recording", tmp_path / "in")
    before = sorted(tmp_path.rglob("*"))
    words = ["export", "--to", "tensorboard", tmp_path / "in", "-o"]
    assert "not empty" in run(*words, tmp_path / "in", status=3).stderr
    assert "is a folder" in run(*words, "-", status=2).stderr
    assert sorted(tmp_path.rglob("*")) == before
    (tmp_path / "empty").mkdir()
    run(*words, f"{tmp_path}/empty/")
    steps = view("steps", tmp_path / "empty")["steps"]
    assert column(steps, "span_ns") == column(view("steps", tmp_path / "in")["steps"], "span_ns")
