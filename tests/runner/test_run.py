"""`run` on real TensorFlow. The models, and what TensorFlow's Python computes with them, come from make_models.py."""

import json
import math
import os
import re
import resource
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import need
from support.cli import (
    ROOT,
    STEPSCOPE,
    TOOLS,
    column,
    environment,
    execute,
    kinds,
    ops,
    run,
    view,
)

HERE = Path(__file__).parent
NO_ENVIRONMENT = {"PATH": "/nowhere", "CONDA_PREFIX": None, "VIRTUAL_ENV": None}
CALL_RECORD = b"\x04\x29\0\0\0"  # Its type and its size, in a journal.
FEEDS = "--feed words=words.npy --feed ids=ids.npy --feed flag=flag.npy --feed x=x.npy"


@pytest.fixture(scope="session")
def tf1_library(tf):
    [library] = Path(tf).parents[1].glob("lib/python3.?/site-packages/tensorflow/python/_pywrap_tensorflow_internal.so")
    return library


@pytest.fixture(scope="session")
def tf2_library():
    return need(os.environ.get("STEPSCOPE_LIBTENSORFLOW"), "needs a libtensorflow 2.x (scripts/test --all)")


@pytest.fixture(params=["tf1_library", "tf2_library"])
def either_library(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    execute("tar", "-C", folder, "-xf", HERE / "models.tar.xz")
    return folder


@pytest.fixture(scope="session")
def expected(models):
    return {key: value for path in models.glob("expected*.json") for key, value in json.loads(path.read_text()).items()}


@pytest.fixture
def launch(models, tmp_path_factory, request):
    """Runs briefly, among the models, on TensorFlow 1.14 unless told."""

    def launch(words, library=None, **options):
        library = library or request.getfixturevalue("tf1_library")
        launch.folder = tmp_path_factory.mktemp("run") / "recording"
        usual = ["--json", "--steps", 2, "--warmup", 1, "-o", launch.folder, "--library", library]
        return run("run", *usual, *shlex.split(words), cwd=models, **options)

    return launch


@pytest.fixture
def profile(launch):
    return lambda *arguments: json.loads(launch(*arguments).stdout)


def by_name(rows, name):
    return {row["name"]: row[name] for row in rows}


def assert_computes(result, means):
    found = by_name(result["outputs"], "mean")
    assert {name: found[name] for name in means} == pytest.approx(means, rel=1e-5)


@pytest.mark.parametrize(("model", "output"), [("frozen/frozen_graph.pb", "scores:0"), ("saved_model", "scores")])
def test_the_corpus(launch, corpus, either_library, model, output):
    done = launch(f"{corpus}/tf114/{model} --steps 7 --warmup 3 --batch-size 5 --inter-op-threads 1", either_library)
    result = json.loads(done.stdout)
    summary = result["summary"]
    assert summary["tensorflow"].startswith("1.14." if "pywrap" in str(either_library) else "2.")
    assert by_name(result["outputs"], "shape") == {output: "[5,10]"}
    assert_computes(result, {output: 1 / 10})  # A softmax.
    assert "7 steps of predict" in done.stderr and "1,290 parameters" in done.stderr

    calls = view("calls", "--strict", launch.folder)["calls"]
    phases = [(call["cold"], call["traced"]) for call in calls]
    assert phases == [(True, False)] * 3 + [(False, False)] * 7 + [(False, True)] * 7
    walls = sorted(column(calls[3:10], "wall_ns"))
    assert [summary[name] for name in ("min_ns", "p50_ns", "max_ns")] == walls[::3]
    assert summary["p90_ns"] == pytest.approx(0.6 * walls[5] + 0.4 * walls[6], abs=1)
    assert summary["examples_per_second"] == pytest.approx(5 * 7 * 1e9 / sum(walls), rel=1e-3)
    assert kinds(launch.folder)["predict"]["inter_op_threads"] == 1
    assert ops(launch.folder)["Softmax"]["executions"] == 7


def test_the_recording_is_an_ordinary_one(launch, tf, models, tmp_path):
    launch("mixed.pb")
    for command in "report ops usage memory leaks path advise steps info".split():
        assert view(command, "--strict", launch.folder)
    run("export", "--to", "chrome", "-o", tmp_path / "timeline.json", launch.folder)
    [found] = json.loads(execute(tf, TOOLS / "tensorboard_listing.py", launch.folder).stdout).values()
    assert ['node_name: "result"' in trace for trace in found["traces"]] == [True, True]
    # The weights take 1,600 bytes, and stay out of it.
    graph = (models / "mixed.pb").read_bytes()
    weights = graph[graph.index(b"\x22\xc0\x0c") :][:1600]
    [events] = launch.folder.glob("*/graph-0/events*")
    assert 'name: "hidden"' in found["graph"] and weights not in events.read_bytes()


@pytest.mark.parametrize("model", ["served", "served_text"])
def test_a_saved_model_with_a_table_an_asset_and_every_kind_of_input(launch, expected, either_library, model):
    result = json.loads(launch(f"{model} {FEEDS}", either_library).stdout)
    assert_computes(result, expected["serve"])
    assert result["summary"]["batch_size"] == 4
    assert view("report", launch.folder)["summary"]["parameters"] == 5 * 4


def test_another_tag_set_and_other_layouts_of_data(profile, expected):
    feeds = FEEDS.replace("words.npy", "words_as_bytes.npy").replace("x.npy", "x_wide_big_endian.npy")
    assert_computes(profile(f"served --tags gpu,serve {feeds}"), expected["serve,gpu"])
    assert_computes(profile("served --signature column --feed x_by_column.npy"), expected["column"])
    assert column(profile("served --signature column --feed unused=ids.npy")["inputs"], "name") == ["x", "unused"]


def test_generated_data_follows_the_batch_size_and_files_are_fitted_to_it(profile):
    result = profile("served --batch-size 6 --feed x=x.npy")
    assert by_name(result["inputs"], "shape") == {"flag": "[]", "ids": "[6,3]", "words": "[6]", "x": "[6,4]"}
    assert by_name(result["outputs"], "mean")["known"] == -1
    assert "x.npy has 4 rows, which were repeated to make a batch of 6." in result["notes"]


@pytest.mark.parametrize("model", ["mixed.pb", "mixed.pbtxt"])
def test_a_frozen_graph_with_control_flow_a_table_and_remote_devices(launch, expected, model):
    done = launch(f"{model} --feed x=x.npy")
    result = json.loads(done.stdout)
    assert_computes(result, expected["mixed"])
    assert {"best:0", "result:0"} <= set(column(result["outputs"], "name"))
    assert "warning: The model takes any shape for 'keep:0', so a scalar is a guess" in done.stderr


def test_string_constants_stay_out_of_the_recording(launch, tmp_path):
    text = """
        node { name: "key" op: "Const" attr { key: "dtype" value { type: DT_STRING } }
               attr { key: "value" value { tensor { dtype: DT_STRING tensor_shape {} string_val: "hunter2" } } } }
        node { name: "length" op: "StringLength" input: "key" }
    """
    (tmp_path / "key.pbtxt").write_text(text)
    assert json.loads(launch(f"{tmp_path}/key.pbtxt").stdout)["outputs"][0]["mean"] == len("hunter2")
    saved = b"".join(path.read_bytes() for path in launch.folder.rglob("*") if path.is_file())
    assert b"StringLength" in saved and b"hunter2" not in saved


def test_naming_tensors_cuts_the_graph(launch):
    result = json.loads(launch("mixed.pb --input hidden --fetch best --batch-size 3").stdout)
    assert by_name(result["inputs"], "shape") == {"hidden:0": "[3,100]"}
    assert by_name(result["outputs"], "shape") == {"best:0": "[3]"}
    assert "ArgMax" in ops(launch.folder) and "MatMul" not in ops(launch.folder)


@pytest.mark.parametrize(
    ("words", "shapes"),
    [
        ("open.pb --shape x=?,4 --batch-size 3", {"y:0": "[3,2]"}),
        ("examples.pb --batch-size 2", {"age:0": "[2,2,3]", "tags:0": "[2]", "photo:0": "[224,224,3]"}),
        ("sparse.pb --batch-size 3", {"dense:0": "[3,1]"}),
        ("queued.pb --batch-size 4", {"y:0": "[4,3]", "z:0": "[4,5]"}),
        ("python.pb --shape call=5", {"y:0": "[5]"}),
        ("unfrozen.pb", {"y:0": "[1]"}),
    ],
)
def test_kinds_of_graph(profile, words, shapes):
    assert shapes.items() <= by_name(profile(words)["outputs"], "shape").items()


def test_every_type_of_number(profile, expected):
    result = profile("types.pb --feed float16=halves.npy")
    assert_computes(result, expected["half"])
    # TensorFlow's casts read the same values as we wrote.
    fed = [row for row in result["inputs"] if row["type"] != "complex64"]
    assert len(fed) == 9
    assert_computes(result, {f"{row['type']}_out:0": row["mean"] for row in fed})


def test_saved_models_of_tensorflow_2(launch, profile, tf2_library, expected):
    feeds = "--feed words=words.npy --feed x=x.npy"
    assert_computes(profile(f"module --signature score {feeds}", tf2_library), expected["module"])
    parsed = profile("module --signature parse --batch-size 3", tf2_library)
    assert by_name(parsed["outputs"], "shape") == {"age": "[3,4]", "ids": "[3]"}
    dense = profile("module --signature densify --batch-size 3", tf2_library)
    assert by_name(dense["outputs"], "shape") == {"dense": "[3,1]"}
    assert_computes(profile("keras --feed x.npy", tf2_library), expected["keras"])
    assert view("report", launch.folder)["summary"]["parameters"] == expected["keras_parameters"]
    assert any("MatMul" in name for name in ops(launch.folder))


def test_a_graph_frozen_by_tensorflow_2_has_only_its_own_outputs(launch, tf2_library):
    done = launch(f"{HERE}/frozen_by_tf2.pb", tf2_library)
    result = json.loads(done.stdout)
    assert column(result["inputs"], "name") == ["x:0"]
    assert by_name(result["outputs"], "mean") == {"Identity:0": 2**3 + 1, "Identity_1:0": 0}
    assert "This model ran with no script" in done.stderr and "stepscope record" not in done.stderr


def test_the_library_of_the_active_environment(tf, models, tmp_path):
    path = {**NO_ENVIRONMENT, "PATH": Path(tf).parent}
    done = run("run", "--steps", 1, models / "fixed.pb", env=path, cwd=tmp_path)
    assert "TensorFlow 1.14" in done.stdout and "A call takes" in done.stdout
    [folder] = tmp_path.glob("stepscope-*")
    assert folder.name in done.stderr


def test_the_library_of_an_environment_with_tensorflow_2(models, tmp_path):
    python = need(os.environ.get("STEPSCOPE_TF2_PYTHON"), "needs TensorFlow 2 (scripts/test --all)")
    prefix = {**NO_ENVIRONMENT, "CONDA_PREFIX": Path(python).parents[1]}
    assert "TensorFlow 2." in run("run", "--steps", 1, models / "fixed.pb", env=prefix, cwd=tmp_path).stdout


def test_a_missing_library(launch, models, tmp_path, library):
    messages = {
        "was not found in": run("run", models / "fixed.pb", env=NO_ENVIRONMENT, cwd=tmp_path, status=3),
        "absent.so: there is no such library": launch("fixed.pb", "absent.so", status=3),
        "cannot be loaded": launch("fixed.pb", "x.npy", status=3),
        "lacks TF_Version": launch("fixed.pb", library, status=3),
    }
    for cause, done in messages.items():
        assert all(words in done.stderr for words in (cause, "activate a Python", "--library", "libtensorflow.so"))
    assert list(tmp_path.iterdir()) == [] and not launch.folder.exists()


def test_unknown_ops_are_all_named(launch, models, either_library):
    text = (models / "mixed.pbtxt").read_text()
    (models / "odd.pbtxt").write_text(text.replace('op: "MatMul"', 'op: "MatMull"').replace('"ArgMax"', '"Bespoke"'))
    message = launch("odd.pbtxt", either_library, status=3).stderr
    assert "no op 'MatMull' (node 'MatMul'; the nearest is 'MatMul'), 'Bespoke' (node 'best')" in message
    assert "--op-library" in message


def test_an_op_library(launch, tf1_library):
    [image_ops] = tf1_library.parents[1].glob("contrib/image/python/ops/_image_ops.so")
    done = launch(f"contrib.pb --fetch rotated --op-library {image_ops}")
    assert by_name(json.loads(done.stdout)["outputs"], "shape") == {"rotated:0": "[1,224,224,3]"}
    assert "[1,224,224,3] is a guess" in done.stderr


def test_a_crash_becomes_a_message(launch, tmp_path):
    execute("cc", "-shared", "-fPIC", "-o", tmp_path / "crash.so", HERE / "crashing_op_library.c")
    message = launch(f"fixed.pb --op-library {tmp_path}/crash.so", status=3).stderr
    assert "TensorFlow crashed with signal 11 (Segmentation fault) while importing the graph" in message
    assert "It last said: giving" in message and "\033" not in message and not launch.folder.exists()


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("served --feed y=x.npy", 2, "no input 'y'. Choose from its inputs: flag (Placeholder_2:0), ids ("),
        (
            "mixed.pb --fetch reslt",
            2,
            "result:0, best:0; or any other tensor of the graph, as NODE:INDEX. Did you mean",
        ),
        ("mixed.pb --fetch result:1", 2, "no tensor 'result:1'. Choose from: result:0"),
        ("mixed.pb --fetch best --input keep", 2, "do not depend on 'keep:0'. Their inputs are: x:0"),
        ("mixed.pb --shape 2,4", 2, "as NAME=VALUE. Choose from: keep:0, x:0"),
        ("served --tags train", 2, "Choose with --tags from: 'serve,gpu', 'serve'"),
        ("served --signature row", 2, "no signature 'row'. Choose with --signature from: "),
        ("module", 2, "no signature 'serving_default'"),
        ("fixed.pb --signature a", 2, "a frozen graph has no tags or signatures"),
        (
            "mixed.pb --shape x=2,5",
            2,
            "[2,5] does not fit input 'x:0'. The model takes: keep:0 float32 any shape, x:0 float32 [?,4]",
        ),
        ("fixed.pb --feed narrow.npy", 2, "narrow.npy: the shape [4,3] does not fit"),
        ("open.pb --shape 4,four", 2, "--shape takes sizes"),
        ("open.pb --shape 999999999999999,4", 2, "would not fit"),
        ("fixed.pb --batch-size 3", 2, "no input has an open first size. The model takes: x:0 float32 [2,4]"),
        ("open.pb", 2, "Set it with --shape"),
        ("open.pb --shape 2,5", 3, "It was fed: x:0 float32 [2,5]. Choose other sizes"),
        ("served --feed ids=narrow.npy", 2, "narrow.npy holds float32, but input 'ids' takes int32"),
        ("served --feed ids=huge_ids.npy", 3, "item 0 is 1099511627776, which the int32 of input 'ids' cannot hold"),
        ("served --feed words=objects.npy", 3, "objects.npy: its dtype, |O, cannot be fed"),
        ("served --feed x=open.pb", 3, "open.pb: not a .npy file"),
        ("python.pb", 3, "node 'call' is a py_func"),
        ("x.npy", 3, "neither a frozen graph (a GraphDef) nor a SavedModel"),
        ("absent.pb", 3, "absent.pb: cannot be read"),
        (".", 2, "holds several models. Choose from: ./contrib.pb, "),
        ("open.pb --batch-size 1,2", 2, "only with --sweep"),
        ("open.pb --batch-size 0", 2, "at least 1"),
        ("", 2, "run takes one model"),
    ],
)
def test_what_is_wrong_is_said(launch, words, status, message):
    done = launch(words, status=status)
    assert message in done.stderr and done.stdout == "" and not launch.folder.exists()


@pytest.mark.parametrize(
    ("name", "words", "message"),
    [
        ("mixed.pb", "{}", r"byte \d+: the model is cut off"),
        ("served/saved_model.pb", "{}", r"byte \d+: the model is cut off"),
        ("mixed.pbtxt", "{}", r"line \d+: the text is cut off"),
        ("x.npy", "open.pb --feed {}", r"byte \d+: it is cut off"),
    ],
)
def test_files_that_are_cut_off(launch, models, tmp_path, name, words, message):
    cut = tmp_path / Path(name).name
    contents = (models / name).read_bytes()
    cut.write_bytes(contents[: len(contents) * 3 // 4])
    assert re.search(f"{cut}: {message}", launch(words.format(cut), status=3).stderr)


def test_a_recording_that_cannot_be_written(launch):
    done = launch("mixed.pb", status=3, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)))
    assert "cannot write the recording: File too large" in done.stderr


def test_missing_variables(launch, models, tmp_path):
    shutil.copy(models / "served/saved_model.pb", tmp_path)
    assert "variables/variables.index is missing" in launch(str(tmp_path), status=3).stderr


def assert_intervals_allow_for_the_choice(rows):
    """The t values are from tables: 4 degrees of freedom at 0.05 and 0.025, and 9 at 0.05 / 3, all two-sided."""
    best_t = {"slower": 2.776, "unclear": 3.495}[rows[1]["verdict"]]
    variances = [
        5 * (math.log(row["throughput_high"] / row["throughput"]) / t) ** 2
        for row, t in zip(rows, [best_t, 2.776, 2.776, 2.776])
    ]
    for row, variance in zip(rows[1:], variances[1:]):
        pooled = (4 * variances[0] + 4 * variance + 0.1**2) / 9
        assert math.log(row["ratio_high"] / row["ratio"]) == pytest.approx(2.933 * (pooled * 2 / 5) ** 0.5, rel=0.01)


def test_a_sweep_finds_the_batch_that_shares_a_fixed_cost_and_goes_past_one_that_fails(launch):
    grid = "--inter-op-threads 1,3 --intra-op-threads 1 --batch-size 3,2,8192"
    result = json.loads(launch(f"pairs_at_a_fixed_cost.pb --sweep {grid} --steps 5").stdout)
    rows = result["sweep"]
    best = rows[0]
    assert column(rows, "batch_size") == [8192, 8192, 2, 2, 3, 3]
    assert best["verdict"] == "best" and column(rows[2:], "verdict") == ["slower", "slower", "failed", "failed"]
    assert sorted(column(rows[:2], "inter_op_threads")) == [1, 3]
    assert best["throughput_low"] < best["throughput"] < best["throughput_high"]
    assert rows[2]["ratio_low"] < rows[2]["ratio"] == pytest.approx(rows[2]["throughput"] / best["throughput"])
    assert_intervals_allow_for_the_choice(rows[:4])
    assert "reshape" in rows[4]["error"] and rows[4]["throughput"] is None
    threads = best["inter_op_threads"]
    assert f"{threads} inter-op and 1 intra-op thread with a batch of 8192" in result["summary"]["headline"]
    assert result["summary"]["batch_size"] == 8192 and kinds(launch.folder)["predict"]["inter_op_threads"] == threads

    manual = (ROOT / "docs/models.md").read_text()
    tables = {"summary": result["summary"], **{name: result[name][0] for name in ("sweep", "inputs", "outputs")}}
    assert [name for table in tables for name in [table, *tables[table]] if f"`{name}`" not in manual] == []
    assert {name: sorted(row) for name, row in tables.items()} == json.loads((HERE / "promised_keys.json").read_text())
    assert [option for option in re.findall("--[a-z-]+", run("run", "--help").stdout) if option not in manual] == []


def test_the_threads_are_as_asked_and_an_interrupted_run_keeps_its_recording(models, tf1_library, tmp_path):
    def threads_with(inter, intra):
        folder = tmp_path / f"{inter}-{intra}"
        words = f"--steps 1000000 --inter-op-threads {inter} --intra-op-threads {intra} -o {folder} mixed.pb"
        command = [STEPSCOPE, "run", "--library", tf1_library, *words.split()]
        with subprocess.Popen(command, cwd=models, env=environment(), stderr=subprocess.PIPE) as process:
            while process.poll() is None and not any(
                CALL_RECORD in path.read_bytes() for path in folder.glob("*/calls*")
            ):
                time.sleep(0.02)
            [child] = [path.name.rpartition("-")[2] for path in folder.iterdir() if path.is_dir()]
            count = len(os.listdir(f"/proc/{child}/task"))
            process.terminate()
            assert b"interrupted" in process.communicate()[1] and process.returncode == -signal.SIGTERM
        assert not os.path.exists(f"/proc/{child}") and view("calls", folder)["calls"][0]["cold"]
        return count

    assert threads_with(9, 7) - threads_with(2, 2) == 7 + 5
