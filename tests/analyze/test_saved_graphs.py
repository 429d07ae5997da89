"""Saved graphs against TensorFlow itself: the shapes and turns that it had in a run, and recordings of Keras models."""

import json
import math
import re

import pytest
from support.cli import TOOLS, execute, kinds, ops, run, view

TURN = 2 * 4 * 6 * 6
# By arithmetic, where products differ in size, or where a run with no Grappler computes a gradient that nothing reads.
OTHER_SIZES = {
    "growing": (1 + 2 + 3 + 4) * TURN,
    "written": (50 + 50) * TURN,
    "mapped": 7 * TURN,
    "trained_mapped": 2 * 7 * TURN,
    "trained_branch": (2 + 2 + 1) * TURN,
    "dynamic_rnn": 7 * 2 * 4 * ((6 + 5) * 4 * 5 + (6 + 3) * 4 * 3),
    "trained_rnn": 3 * 7 * 2 * 4 * (6 + 5) * 3 * 5,
}


def save_graphs(python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")
    return folder, json.loads(execute(python, TOOLS / "saved_graphs.py", folder).stdout)


@pytest.fixture(scope="module")
def on_1_14(tf, tmp_path_factory):
    return save_graphs(tf, tmp_path_factory)


@pytest.fixture(scope="module")
def on_2_19(tf2, tmp_path_factory):
    return save_graphs(tf2, tmp_path_factory)


def assert_same_shapes(folder, found):
    rows = ops("--by", "name", "--batch-size", 4, folder / "shapes.pb")
    assert len(found["shapes"]) > 60
    ours, right = {}, {}
    for name, shape in found["shapes"].items():
        ours[name] = [rows.get(f"sum_of_{name}_{axis}", {"flops": 0})["flops"] for axis in range(len(shape))]
        right[name] = [math.prod(shape) - math.prod(shape) // size for size in shape]
    assert ours == right


def assert_same_products(folder, found):
    ours = {name: ops("--batch-size", 4, folder / f"{name}.pb")["MatMul"]["flops"] for name in found["runs"]}
    assert ours == {name: OTHER_SIZES.get(name, runs * TURN) for name, runs in found["runs"].items()}


def test_shapes_on_1_14(on_1_14):
    assert_same_shapes(*on_1_14)


def test_shapes_on_2_19(on_2_19):
    assert_same_shapes(*on_2_19)


def test_loops_and_branches_of_frames(on_1_14):
    assert_same_products(*on_1_14)


def test_loops_and_branches_of_functions(on_2_19):
    assert_same_products(*on_2_19)


def products(rows):
    return sum(row["flops"] for row in rows if re.search("MatMul|Conv|Einsum", row["name"]))


def assert_models_match_recordings(python, folder, seed, count=6):
    run("record", "-o", folder / "run", "--", python, TOOLS / "random_keras_models.py", folder, seed, count)
    kind_of = {
        row["fetches"] if name.startswith("predict") else name: name for name, row in kinds(folder / "run").items()
    }
    for number, model in enumerate(json.loads((folder / "models.json").read_text())):
        saved = view("ops", "--batch-size", 3, folder / str(number))
        recorded = view("ops", "--kind", kind_of[f"model_{number}"], folder / "run")
        steps = recorded["summary"]["steps"]
        assert products(saved["ops"]) * steps == products(recorded["ops"]) > 0, model
        # Even with no Grappler, TensorFlow folds the few operations on constant sizes.
        assert 0 <= saved["summary"]["flops"] - recorded["summary"]["flops"] / steps <= 12, model

        report = view("report", "--top", 0, "--batch-size", 3, folder / str(number))
        layers = [row for row in report["ops"] if row["parameters"]]
        assert report["summary"]["parameters"] == model["parameters"], model
        assert len(layers) > 1 and all(row["flops"] or "embedding" in row["name"] for row in layers), layers


def test_random_models_of_keras_in_1_14(tf, tmp_path):
    assert_models_match_recordings(tf, tmp_path, seed=1)


def test_random_models_of_keras_2(tf215, tmp_path):
    assert_models_match_recordings(tf215, tmp_path, seed=2)


def test_random_models_of_keras_3(tf2, tmp_path):
    assert_models_match_recordings(tf2, tmp_path, seed=3)
