"""Each change is offered where it fits and nowhere else, does what it says, and leaves the results as they were."""

import json

import pytest
from support.cli import ROOT, execute, line_of, run
from support.tuning import TUNED, offers_of, one_of_each, write_plan

PIPELINES, KERAS_CALLS = TUNED / "pipelines.py", TUNED / "keras_calls.py"


def flat(values):
    values = list(values.values()) if isinstance(values, dict) else values
    return [leaf for one in values for leaf in flat(one)] if isinstance(values, list) else [values]


def changes_at(offers, program, text):
    return {offer["change"] for offer in offers if offer["site"] and offer["line"] == line_of(program, text)}


def last_line(output):
    return json.loads(output.splitlines()[-1])


@pytest.fixture(scope="module", params=[("tf",), ("tf24",), ("tf2",), ("tf2", "in-sessions")], ids="-".join)
def surveyed(request, tmp_path_factory):
    command = [request.getfixturevalue(request.param[0]), PIPELINES.name, *request.param[1:]]
    offers, output = offers_of(tmp_path_factory.mktemp("survey"), *command, cwd=TUNED)
    return command, offers, output


@pytest.mark.tensorflow
def test_a_pipeline_is_offered_only_what_keeps_its_meaning(surveyed):
    offers = surveyed[1]
    assert changes_at(offers, PIPELINES, "# Python") == {"parallel-map", "cache"}
    assert changes_at(offers, PIPELINES, "# Files") == {"parallel-map", "cache"}
    assert changes_at(offers, PIPELINES, "# Last") == {"prefetch"}
    assert (
        changes_at(offers, PIPELINES, "# Elementwise") == changes_at(offers, PIPELINES, "# Of each") == {"batch-first"}
    )
    assert changes_at(offers, PIPELINES, "# State") == changes_at(offers, PIPELINES, "# In place") == set()
    assert changes_at(offers, PIPELINES, "# Global") == {"parallel-map"}
    [random] = [offer for offer in offers if offer["site"] and offer["line"] == line_of(PIPELINES, "# Random")]
    assert random["change"] == "parallel-map" and random["reorders_draws"]


@pytest.mark.tensorflow
def test_changed_pipelines_give_the_same_elements_and_leave_the_seeds_alone(surveyed, tmp_path):
    command, offers, output = surveyed
    moves_scale = line_of(PIPELINES, ".map(scale)"), line_of(PIPELINES, ".map(centre)")
    kept = [one for one in offers if one["site"] and not one["reorders_draws"] and one["line"] not in moves_scale]
    done = run("apply", write_plan(tmp_path, one_of_each(kept)), "--", *command, cwd=TUNED)
    plain, changed = last_line(output), last_line(done.stdout)
    assert "stepscope:" not in done.stderr and done.stdout.count("tracing") == output.count("tracing")
    assert flat(changed["found"]) == pytest.approx(flat(plain["found"]), rel=1e-6)
    assert (plain["visits"], changed["visits"]) == (36, 12) and changed["overlaps"] > plain["overlaps"]


@pytest.mark.tensorflow
def test_a_change_that_no_longer_fits_is_left_out(surveyed, tmp_path):
    command, offers, _ = surveyed
    edited = PIPELINES.read_text().replace("return row * 2", "return row * 2 + 0 * np.random.rand()")
    edited = "# Every line has moved.\n" + edited.replace("batch(5).prefetch(1)", "batch(6).prefetch(1)")
    (tmp_path / PIPELINES.name).write_text(edited)
    lines = [line_of(PIPELINES, text) for text in ("# Python", "# Last", "# Elementwise", "# Of each")]
    kept = one_of_each([offer for offer in offers if offer["site"] and offer["line"] in lines])
    done = run("apply", write_plan(tmp_path / "plan", kept), "--", *command, cwd=tmp_path)
    left_out = {
        line.split()[4]: line for line in done.stderr.splitlines() if line.startswith("stepscope: warning: left")
    }
    assert set(left_out) == {"cache", "parallel-map", "prefetch", "batch-first"}
    assert "differ from one epoch" in left_out["cache"] and "batch(5)" in left_out["batch-first"]
    assert lines[3] not in done.stderr and last_line(done.stdout)["visits"] == 36


@pytest.mark.tensorflow
@pytest.mark.parametrize("version", ["tf", "tf_on_python36", "tf24", "tf215", "tf2"])
def test_keras_gets_workers_and_direct_calls(request, version, tmp_path):
    command = [request.getfixturevalue(version), KERAS_CALLS.name, *["standalone"] * (version == "tf_on_python36")]
    offers, output = offers_of(tmp_path / "survey", *command, cwd=TUNED)
    assert changes_at(offers, KERAS_CALLS, "# Pure") == {"loader-workers"} and not changes_at(
        offers, KERAS_CALLS, "# State"
    )
    assert changes_at(offers, KERAS_CALLS, "# Small") == {"direct-call"}
    assert changes_at(offers, KERAS_CALLS, "# Images") == {"loader-workers"} or version not in ("tf", "tf24")
    done = run(
        "apply", write_plan(tmp_path, one_of_each([one for one in offers if one["site"]])), "--", *command, cwd=TUNED
    )
    plain, changed = last_line(output), last_line(done.stdout)
    assert "stepscope:" not in done.stderr and flat(changed["found"]) == pytest.approx(flat(plain["found"]), abs=2e-5)
    assert changed["overlaps"] > plain["overlaps"] and plain["loops"] >= 8 > 1 >= changed["loops"]


@pytest.mark.tensorflow
@pytest.mark.parametrize("version", ["tf", "tf2"])
@pytest.mark.long
def test_an_iterator_that_is_initialised_again_gets_a_cache_in_a_file(request, version, tmp_path):
    python, program, scratch = request.getfixturevalue(version), TUNED / "restarted.py", tmp_path / "scratch"
    offers, _ = offers_of(tmp_path / "survey", python, program.name, "20", "20", cwd=TUNED)
    kept = [offer for offer in offers if offer["change"] == "file-cache"]
    assert [offer["line"] for offer in kept] == [line_of(program, "# Restarted")]
    assert kept[0]["group"] in [offer["group"] for offer in offers if offer["change"] == "cache"]
    scratch.mkdir()
    plan, settings = write_plan(tmp_path / "plan", kept), {"cwd": TUNED, "env": {"TMPDIR": str(scratch)}}
    for lengths, files in ((["2", "20", "20", "3", "20"], 1), (["2"] * 5, 0)):
        plain = last_line(execute(python, program.name, *lengths, **settings).stdout)
        done = run("apply", plan, "--", python, program.name, *lengths, **settings)
        changed = last_line(done.stdout)
        assert "stepscope:" not in done.stderr and changed["found"] == plain["found"] and changed["files"] == files
        assert not files or changed["visits"] < 24 < plain["visits"]
        assert not list(scratch.glob("stepscope*"))
    settings["env"]["DIE"] = "1"
    killed = run("apply", plan, "--", python, program.name, "20", status=-9, **settings)
    assert last_line(killed.stdout)["files"] == 1 and not list(scratch.glob("stepscope*"))
    (tmp_path / program.name).write_text(program.read_text().replace("row + row", "row * row"))
    done = run("apply", plan, "--", python, program.name, "20", "20", cwd=tmp_path)
    assert "what it was measured on has changed" in done.stderr and last_line(done.stdout)["visits"] == 24


@pytest.mark.tensorflow
def test_an_estimator_has_offers_and_results_to_compare(tf, tmp_path):
    program = ROOT / "examples/gallery/estimator/input_serial.py"
    offers, _ = offers_of(tmp_path, tf, program.name, cwd=program.parent)
    assert "parallel-map" in changes_at(offers, program, "# Slow")
    records = [json.loads(line) for line in (tmp_path / "report").read_text().splitlines()]
    assert any(record.get("is_early") and "call 4 of GradientDescent" in record["result"] for record in records)


@pytest.mark.tensorflow
def test_a_counter_beside_a_loss_is_not_compared(tf, tmp_path):
    code = (
        "import tensorflow as tf; run = tf.Session().run; run([tf.constant(7), tf.constant(1.5)]); run(tf.constant(9))"
    )
    offers_of(tmp_path, tf, "-c", code)
    records = [json.loads(line) for line in (tmp_path / "report").read_text().splitlines()]
    assert [record["values"] for record in records if "result" in record] == [[1.5], [9]]


SETTINGS = """
import ctypes, json, os
import tensorflow as tf
if tf.__version__ < "2":
    config = tf.Session(config=tf.ConfigProto(inter_op_parallelism_threads=3, intra_op_parallelism_threads=5))._config
else:
    from tensorflow.python.eager import context
    tf.config.threading.set_intra_op_parallelism_threads(5)
    tf.ones(2) + 1
    tf.config.threading.set_intra_op_parallelism_threads(5)
    config = context.context().config
libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
block = libc.malloc(30 << 20)
heap = next(line for line in open("/proc/self/maps") if int(line.split()[0].split("-")[1], 16) > block)
found = [config.intra_op_parallelism_threads, config.graph_options.rewrite_options.disable_meta_optimizer]
found += ["[heap]" in heap, os.environ["TF_ENABLE_ONEDNN_OPTS"], "auto_jit" in os.environ.get("TF_XLA_FLAGS", "")]
print(json.dumps(found))
"""


@pytest.mark.tensorflow
@pytest.mark.parametrize("version", ["tf", "tf2"])
def test_settings_win_over_the_programs_own_and_only_for_that_program(request, version, tmp_path):
    python = request.getfixturevalue(version)
    (tmp_path / "settings.py").write_text(SETTINGS)
    offers, output = offers_of(tmp_path / "survey", python, "settings.py", cwd=tmp_path)
    plan = write_plan(
        tmp_path / "plan",
        one_of_each([one for one in offers if one["change"] != "threads" or one["setting"] == [1, 1]]),
    )
    assert last_line(output) == [5, False, False, "0", False]
    changed = last_line(run("apply", plan, "--", python, "settings.py", cwd=tmp_path).stdout)
    assert changed == [1, True, True, "1" if version == "tf2" else "0", True]
    (tmp_path / "other.py").write_text(SETTINGS + "\n")
    done = run("apply", plan, "--", python, "other.py", cwd=tmp_path)
    assert done.stdout == output and "left out threads: it was measured on settings.py" in done.stderr


def test_apply_leaves_a_program_without_tensorflow_as_it_is(tmp_path):
    code = "import sys; print(sorted(name for name in sys.modules if 'stepscope' not in name), sys.path); sys.exit(4)"
    done = run("apply", write_plan(tmp_path, [{"change": "threads"}]), "python3", "-c", code, status=4)
    plain = execute("python3", "-c", code, status=4).stdout
    assert done.stdout.partition("] [")[2] == plain.partition("] [")[2]
    assert not {"'json'", "'typing'", "'random'"} & set(done.stdout.replace(",", " ").split()) - set(
        plain.replace(",", " ").split()
    )
