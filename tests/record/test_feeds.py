"""What the recorder notes of feeds, on real TensorFlow 1.14."""

import json

import pytest
from support.cli import PROGRAMS, run


def kinds_recorded_in(tmp_path):
    run("export", "--to", "chrome", "-o", tmp_path / "trace.json", tmp_path / "out")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    return {one["args"]["fetches"].split(",")[0]: one["args"] for one in events if one["name"] == "stepscope_kind"}


@pytest.mark.tensorflow
def test_sizes_and_sameness_are_noted_without_running_the_programs_code(tf, tmp_path):
    done = run("record", "-o", tmp_path / "out", "--", tf, PROGRAMS / "odd_feeds.py")
    assert done.stdout.splitlines()[0] == "12"
    kinds = kinds_recorded_in(tmp_path)
    expected = {
        "same": {"constant_bytes": 500 * 500 * 4, "constant_feed": "x", "unchanged": 1, "fetched_bytes": 4},
        "one_changes": {"fed_bytes": 500 * 500 * 4, "constant_bytes": 0, "unchanged": 0},
        "listed": {"fed_rows": 5, "conversion": 1},
        "doubles": {"converted_bytes": 7 * 2 * 8, "conversion": 2},
        "strided": {"constant_bytes": 250 * 100 * 4},
        "counted": {"constant_bytes": 0, "unchanged": 0},
        "Identity": {"fed_rows": 1},  # The sparse value has one element, in three fields.
    }
    assert {name: {key: kinds[name][key] for key in wanted} for name, wanted in expected.items()} == expected
    assert kinds["counted"]["fed_bytes"] > 0


@pytest.mark.tensorflow
def test_the_lengths_of_padded_sequences_are_noted(tf, tmp_path):
    run("record", "-o", tmp_path / "out", "--", tf, PROGRAMS / "padded_feeds.py")
    fields = "padded_length", "longest_sequence", "mean_sequence"
    found = {name: tuple(map(kind.get, fields)) for name, kind in kinds_recorded_in(tmp_path).items()}
    padded = dict.fromkeys(["after", "before", "other_filler", "listed", "frames"], (50, 12, 8))
    assert found == {**padded, **dict.fromkeys(["tight", "one_hot", "zeros", "by_batch"], (0, 0, 0))}


@pytest.mark.tensorflow
@pytest.mark.parametrize("version", ["tf", "tf110", "tf2"])
def test_padding_eager_datasets_and_pickling_go_on_as_before(request, version, tmp_path):
    code = """if True:
        import pickle, tensorflow as tf
        getattr(tf, "enable_eager_execution", int)()
        pad = pickle.loads(pickle.dumps(tf.keras.preprocessing.sequence.pad_sequences))
        dataset = tf.data.Dataset.from_tensor_slices(pad([[1, 2, 3], [4, 5]], 40))
        print([int(row.numpy().sum()) for row in dataset])"""
    done = run("record", "-o", tmp_path, "--", request.getfixturevalue(version), "-c", code)
    assert done.stdout.splitlines()[0] == "[6, 9]" and "AttributeError" not in done.stdout + done.stderr


@pytest.mark.tensorflow
@pytest.mark.parametrize("version", ["tf", "tf2"])
def test_inputs_that_repeat_are_named(request, version, tmp_path):
    code = """if True:
        import numpy as np, tensorflow as tf
        def add(Table, copies, zeros, nearly):
            return tf.add_n([Table, copies, zeros, nearly], name="add")
        table = np.random.rand(9, 4)
        if tf.executing_eagerly():
            call, table = tf.function(add), tf.constant(table)
        else:
            fed = [tf.placeholder(tf.float64, name=name) for name in ("table", "copies", "zeros", "nearly")]
            session, total = tf.Session(), add(*fed)
            call = lambda *values: session.run(total, dict(zip(fed, values)))
        for _ in range(12):
            copies = np.random.rand(1, 4).repeat(9, 0)
            call(table, copies, np.zeros([9, 4]), copies + np.eye(9, 4, -3))"""
    run("record", "--skip", 2, "--every", 2, "-o", tmp_path / "out", "--", request.getfixturevalue(version), "-c", code)
    found = kinds_recorded_in(tmp_path)["add"]
    assert (found["same_feeds"], found["copied_feeds"]) == ("table zeros", "copies")
