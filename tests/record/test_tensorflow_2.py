"""`record` on real TensorFlow 2. Stalls are long sleeps, so that they stand out on a loaded machine too."""

import re
from pathlib import Path

import pytest
from support.cli import (
    ROOT,
    STEPSCOPE,
    TF2_PROGRAMS,
    column,
    execute,
    kinds,
    line_of,
    notes,
    ops,
    run,
    view,
)


def recorded(tf2, tmp_path_factory, program, *options, onednn=0):
    folder = tmp_path_factory.mktemp("tf2")
    env = {"TF_ENABLE_ONEDNN_OPTS": onednn}
    done = run("record", "-o", folder / "run", *options, "--", tf2, program, folder / "own", cwd=TF2_PROGRAMS, env=env)
    assert "stepscope: warning" not in done.stderr
    return folder / "run", done


@pytest.fixture(scope="module")
def fit(tf2, tmp_path_factory):
    return recorded(tf2, tmp_path_factory, "fit.py", onednn=1)


@pytest.fixture(scope="module")
def loop(tf2, tmp_path_factory):
    return recorded(tf2, tmp_path_factory, "loop.py", "--memory")[0]


@pytest.fixture(scope="module")
def habits(tf2, tmp_path_factory):
    return recorded(tf2, tmp_path_factory, "habits.py", "--every", "2")


@pytest.fixture(scope="module")
def blocks(tf2, package_env, tmp_path_factory):
    folder = tmp_path_factory.mktemp("blocks")
    env = dict(package_env)
    if "LD_PRELOAD" in env:
        # TensorFlow throws C++ exceptions, which ASan can pass on only if their runtime is there from the start.
        own = Path(tf2).parents[1] / "lib" / "libstdc++.so.6"
        env["LD_PRELOAD"] += f" {own if own.exists() else own.name}"
        env["ASAN_OPTIONS"] += ":quarantine_size_mb=0"  # Memory that it holds back is a leak to us.
    execute(tf2, "blocks.py", folder, cwd=TF2_PROGRAMS, env=env)
    return folder


def at(program, text):
    return line_of(TF2_PROGRAMS / f"{program}.py", text)


def path_of(*arguments):
    return column(view("path", *arguments)["path"], "name")


def in_order(wanted, names):
    return [name for name in names if name in wanted] == wanted


def assert_stall_found(recording, program, stage):
    report = view("report", recording)
    parts = {row["part"]: row for row in report["breakdown"]}
    assert report["summary"]["kind"] == "train" and report["summary"]["steps"] >= 1
    assert parts["input"]["share"] > 0.5 and parts["input"]["line"] == at(program, "time.sleep")
    assert (report["advice"][0]["rule"], report["advice"][0]["line"]) == ("input-serial", at(program, stage))


def test_a_keras_fit_has_its_stall_found(fit):
    assert_stall_found(fit[0], "fit", "dataset.map(")


def test_keras_calls_are_named_and_counted(fit):
    found = kinds(fit[0])
    batches = 640 // 32
    expected = {"train": batches, "evaluate": batches, "predict": batches, "train-2": batches // 4}
    assert {name: found[name]["calls"] for name in expected} == expected
    assert found["train"]["parameters"] == int(fit[1].stdout)
    assert "a step here is 4 batches" in notes("info", fit[0])


@pytest.mark.parametrize(("kind", "batches"), [("train", 1), ("train-2", 4)])
def test_keras_ops_and_gradients_have_the_lines_of_their_layers(fit, kind, batches):
    steps = view("report", "--kind", kind, fit[0])["summary"]["steps"]
    products = [row for row in ops("--kind", kind, "--by", "name", fit[0]).values() if "MatMul" in row["type"]]
    runs = {}
    for row in products:
        runs[row["line"]] = runs.get(row["line"], 0) + row["executions"] / steps / batches
    # The first layer needs no gradient for its input.
    assert runs == {at("fit", 'name="hidden"'): 2, at("fit", 'name="last"'): 3}


def test_a_function_loop_has_its_stall_found(loop):
    assert_stall_found(loop, "loop", "dataset.map(")
    assert kinds(loop)["train"]["calls"] == 640 // 32


def test_a_nested_method_has_lines_and_flops(loop):
    steps = view("report", loop)["summary"]["steps"]
    flops = {}
    for row in ops("--by", "name", loop).values():
        if row["type"] == "MatMul":
            flops[row["line"]] = flops.get(row["line"], 0) + row["flops"]
    one = {at("loop", 'name="hidden"'): 2 * (2 * 32 * 64 * 256), at("loop", 'name="last"'): 3 * (2 * 32 * 256 * 8)}
    assert flops == {line: count * steps for line, count in one.items()}
    assert kinds(loop)["train"]["parameters"] == 64 * 256 + 256 * 8


@pytest.mark.parametrize("onednn", [0, 1])
def test_fused_ops_have_lines_and_flops(tf2, tmp_path_factory, onednn):
    folder = recorded(tf2, tmp_path_factory, "convolution.py", onednn=onednn)[0]
    steps, rows = kinds(folder)["train"]["steps"], ops("--by", "name", folder).values()
    assert any(row["type"].startswith("_MklNative") for row in rows) == bool(onednn)
    flops = {}
    for row in rows:
        if re.search("Conv|MatMul|Pool", row["type"]):
            flops[row["line"]] = flops.get(row["line"], 0) + row["flops"] / steps
    first, second, last = 6 * 8 * 8 * 16, 6 * 4 * 4 * 8, 6 * 10  # The elements of each result.
    expected = {
        "first": 2 * (2 * first * 3 * 3 * 4),
        "pool": first // 4 * (4 + 5),
        "second": 3 * (2 * second * 3 * 3 * 16),
        "last": 3 * (2 * last * 128),
    }
    # What else they absorb, such as a bias, is under 3% of that.
    assert flops == pytest.approx({at("convolution", f'name="{name}"'): n for name, n in expected.items()}, rel=0.03)


def test_memory_is_seen_with_the_allocator_that_reports_it(loop):
    assert view("memory", loop)["allocators"][0]["peak_bytes"] >= 64 * 256 * 4  # The first layer's gradient.


def test_the_program_notices_nothing(tf2, habits, tmp_path):
    def messages(stderr):
        lines = stderr.partition("\nstepscope: ")[0].splitlines()
        # TensorFlow loses the frames of stacks at random, and says so.
        kept = (line for line in lines if line and "No matching frame" not in line)
        return sorted(re.sub(r"0x\w+|\S*/own/\S*|\d|\s", "", line) for line in kept)

    plain = execute(tf2, "habits.py", tmp_path / "own", cwd=TF2_PROGRAMS)
    assert habits[1].stdout == plain.stdout and "Tensor had NaN values" in plain.stdout
    assert messages(habits[1].stderr) == messages(plain.stderr)


def test_the_critical_path_and_a_prediction_follow_the_graph(habits):
    names = path_of("--kind", "chain", habits[0])
    assert in_order(["slow", "after", "joined"], names) and "aside" not in names
    summary = view("whatif", "--kind", "chain", "--speed-up", "slow=4", habits[0])["summary"]
    assert summary["predicted_ns"] == pytest.approx(summary["replayed_ns"] / 4, rel=0.5)


def test_ops_in_a_loop_and_a_branch_have_lines(habits):
    steps = kinds(habits[0])["looped"]["steps"]
    found = {row["type"]: row for row in ops("--kind", "looped", "--by", "name", habits[0]).values()}
    assert (found["MatMul"]["executions"], found["MatMul"]["line"]) == (3 * steps, at("habits", 'name="again"'))
    assert (found["Tanh"]["executions"], found["Tanh"]["line"]) == (steps, at("habits", 'name="taken"'))


def test_a_function_that_is_not_inlined_shows_its_ops_and_their_gradients(habits):
    kind = kinds(habits[0])["apart"]
    products = [row for row in ops("--kind", "apart", "--by", "name", habits[0]).values() if row["type"] == "MatMul"]
    assert set(column(products, "line")) == {at("habits", 'name="within"')}
    # Three turns of the loop, each with a product and its two gradients.
    assert sum(column(products, "executions")) == 3 * 3 * kind["steps"]
    assert "PartitionedCall" in " ".join(column(view("path", "--kind", "apart", habits[0])["path"], "type"))
    assert kind["parameters"] == 96 * 96


@pytest.mark.parametrize("kind", ["compiled", "around"])
def test_xla_instructions_have_lines_and_inputs(habits, kind):
    # On a busy machine TensorFlow can still lose the event of the op that ends a call.
    whole = max(view("steps", "--kind", kind, habits[0])["steps"], key=lambda step: step["executions"])
    lines = column(view("path", "--step", whole["step"], habits[0])["path"], "line")
    assert lines.index(at("habits", 'name="product"')) < lines.index(at("habits", "tf.tanh(product)"))


@pytest.mark.parametrize("exported", [False, True])
def test_retracing_is_reported_with_its_line_and_cause(habits, tmp_path, exported):
    source = tmp_path / "timeline.json" if exported else habits[0]
    if exported:
        run("export", "--to", "chrome", "-o", source, habits[0])
    found = {row["line"]: row["evidence"] for row in view("advise", source)["advice"] if row["rule"] == "retracing"}
    causes = {
        at("habits", "rate=index"): "rate changed from the Python value 1.0 to the Python value 1.25",
        at("habits", "[index + 1]"): "sequence changed from float32[5] to float32[6]",
        at("habits", "tf.function(made_anew)"): "a new tf.function",
    }
    assert found.keys() == causes.keys()
    assert all(cause in found[line] and "in 5 of 6 calls" in found[line] for line, cause in causes.items())


def test_the_programs_own_profiler_comes_first(habits):
    """It starts inside a call that we trace, and stops after the fourth call of `watched`."""
    recording = habits[0]
    assert ops("--all", "--by", "name", recording.parent / "own")["seen"]["executions"] >= 1
    traced = [row["call_index"] for row in view("calls", "--kind", "watched", recording)["calls"] if row["traced"]]
    assert traced == [4, 6, 8, 10]
    assert kinds(recording)["interrupted"]["steps"] == 0
    assert "ran TensorFlow's profiler itself" in notes("info", recording)


def test_sessions_and_concrete_functions_are_recorded(habits):
    assert ops("--kind", "legacy", "--by", "name", habits[0])["legacy"]["line"] == at("habits", 'name="legacy"')
    assert "Softmax" in ops("--kind", "softmax_v2", habits[0])


@pytest.mark.parametrize("name", ["old", "new"])
def test_a_block_has_its_own_calls_and_their_dependencies(blocks, name):
    assert column(kinds(blocks / name).values(), "calls") == [5]
    inner = ["StatefulPartitionedCall/product", "StatefulPartitionedCall/slow"]
    assert in_order([*inner, "after"], path_of(blocks / name))
    assert ops("--by", "name", blocks / name)[inner[0]]["line"] == at("blocks", 'name="product"')
    assert ("are estimated" in notes("info", blocks / name)) == (name == "old")


def test_an_eager_loop_is_timed_and_told_what_is_missing(blocks):
    answer = view("advise", blocks / "eager")
    assert (answer["advice"][0]["rule"], answer["advice"][0]["line"]) == ("eager-ops", at("blocks", "clip_by_value"))
    assert "runs ops eagerly" in "\n".join(answer["notes"])
    kind = kinds(blocks / "eager")["gradient"]
    assert (kind["calls"], kind["parameters"]) == (30, 64 * 64)


def test_a_gpu_trace_keeps_its_kernels_and_copies(tf2, corpus, tmp_path):
    """The recorder's conversion of a public trace, against the reader of that trace itself."""
    source = corpus / "public" / "keras_cnn_gpu.xplane.pb.gz"
    code = (TF2_PROGRAMS / "convert.py").read_text()  # With -c, it can import from the current folder.
    built = Path(STEPSCOPE).parent / "python/stepscope_recorder"
    execute(tf2, "-c", code, source, tmp_path / "step.pb", built, cwd=ROOT / "python")
    converted, original = (
        {(row["op"], row["name"]): row["count"] for row in view("kernels", "--all", path)["kernels"]}
        for path in (tmp_path / "step.pb", source)
    )
    assert converted == original and original
    converted, original = (
        sum(filter(None, column(view("transfers", "--all", path)["transfers"], "size_bytes")))
        for path in (tmp_path / "step.pb", source)
    )
    assert converted == original > 0


def test_a_small_cap_holds(tf2, tmp_path):
    code = "import tensorflow as tf\nf = tf.function(lambda x: x * x)\nfor i in range(1000): f(tf.constant(i))"
    done = run("record", "-o", tmp_path / "run", "--every", "5", "--max-size", "100k", "--", tf2, "-c", code)
    assert sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) <= 100_000
    assert "thinned" in done.stderr
    assert view("report", tmp_path)["summary"]["steps"] > 1
