"""The rules about work that is done well and is not needed, beside steps that come close and are fine."""

import pytest
from support.cli import view
from support.machine import manifest
from support.recordings import Process
from support.sampled import Sampled
from support.synthetic import op, trace, write

MS = 1_000_000
SQUARE = [1000, 1000]


def advise(folder, *ops, code="", name="predict", feeds=None, trained_at=None):
    """Forty calls. Each of `ops` is a name, a type, milliseconds, inputs and outputs; the Nth is at line 10 + N."""
    process, sampled = Process(tensorflow="1.14.0", usable_cores=1), Sampled()
    kind = process.kind(name, name, process.frame(5, code=code))
    process.nodes({one[0]: process.frame(10 + place) for place, one in enumerate(ops)})
    wall = round(sum(one[2] for one in ops) * MS)
    for index in range(40):
        if index == trained_at:
            update = trace(op("update", "ApplyAdam", index * wall - 1000, 1000))
            process.call(process.kind("train", "train", process.frame(4)), 0, index * wall - 1000, 1000, step=update)
        records, now = [], index * wall
        for op_name, type_name, milliseconds, inputs, outputs in ops:
            records.append(op(op_name, type_name, now, round(milliseconds * MS), inputs, outputs))
            now += round(milliseconds * MS)
        process.call(kind, index, index * wall, wall, wall if index else -1, step=index % 10 == 5 and trace(*records))
    if feeds:
        process.feeds(kind, looks=4, group=kind, **feeds)
    line = sampled.frame(5, code)
    sampled.spend(40 * wall, line, sampled.context(line, identity=name), count=40)
    return view("advise", write(folder, {**process.files(), **sampled.files(), **manifest()}))


def major(found):
    return [(row["rule"], row["line"]) for row in found["advice"] if row["severity"] != "low"]


def cheap(name, type_name, inputs=(), shape=SQUARE):
    return name, type_name, 0.002, inputs, shape if isinstance(shape, dict) else [shape]


def product(name, *inputs, shape=SQUARE):
    return name, "MatMul", 50, inputs, [shape]


TWO_SIDES = [cheap("x", "_Arg"), cheap("flag", "_Arg", shape=[]), product("a", "x", "x"), product("b", "x", "x")]
FIRST_IS_TAKEN = [
    *TWO_SIDES,
    cheap("to_a", "Switch", ["a", "flag"], {1: SQUARE}),
    cheap("to_b", "Switch", ["b", "flag"], {1: SQUARE}),
    cheap("merge", "Merge", ["to_b", "to_a:1"]),
]


def test_a_branch_that_is_not_taken_wastes_what_was_made_for_it(tmp_path):
    found = advise(tmp_path, *FIRST_IS_TAKEN)
    assert major(found) == [("unused-result", "train.py:15")]
    assert found["advice"][0]["speedup"] == pytest.approx(2, rel=0.02) and not found["advice"][0]["at_most"]


def test_the_statistics_that_a_batch_norm_drops_are_only_a_hint(tmp_path):
    statistics = "norm/moments/mean", "Mean", 50, ["x"], [SQUARE]
    found = advise(tmp_path, *TWO_SIDES[:3], statistics, cheap("to_mean", "Switch", [statistics[0], "flag"]))
    assert major(found) == [] and "statistics for training" in found["advice"][0]["fix"]


def test_a_result_that_is_also_fetched_is_not_wasted(tmp_path):
    assert major(advise(tmp_path, *FIRST_IS_TAKEN, cheap("out", "_Retval", ["b"]))) == []


@pytest.mark.parametrize(("condition", "expected"), [("flag", [("unused-result", "train.py:14")]), ("x", [])])
def test_a_select_needs_both_sides_unless_one_condition_decides(tmp_path, condition, expected):
    assert major(advise(tmp_path, *TWO_SIDES, cheap("pick", "Select", [condition, "a", "b"]))) == expected


@pytest.mark.parametrize("is_applied", [False, True])
def test_gradients_of_weights_that_never_change(tmp_path, is_applied):
    rows = [500, 1000]
    ops = [cheap("x", "_Arg", shape=rows), cheap("w", "VariableV2"), product("y", "x", "w", shape=rows)]
    ops += [product("gradients/y_grad/MatMul", "y", "w", shape=rows), product("gradients/y_grad/MatMul_1", "x", "y")]
    update = cheap("update", "ApplyGradientDescent", ["w", "gradients/y_grad/MatMul_1"])
    assert major(advise(tmp_path, *ops, *[update] * is_applied)) == [("unused-result", "train.py:14")] * (
        not is_applied
    )


@pytest.mark.parametrize(
    ("table_rows", "second_layer", "is_found"),
    [
        (500, ["first", "w"], True),
        (40_000, ["first", "w"], False),
        (500, ["w", "first"], False),
        (500, ["first", "x"], False),
    ],
    ids=["80 times", "once", "rows are mixed", "with new data"],
)
def test_rows_that_go_through_the_same_layers_again(tmp_path, table_rows, second_layer, is_found):
    ops = [cheap("ids", "_Arg", shape=[1000]), cheap("table", "VariableV2", shape=[table_rows, 1000])]
    ops += [cheap("rows", "GatherV2", ["table", "ids"]), cheap("w", "VariableV2"), cheap("x", "_Arg")]
    found = advise(tmp_path, *ops, product("first", "rows", "w"), product("second", *second_layer))
    assert major(found) == [("repeated-rows", "train.py:12")] * is_found


@pytest.mark.parametrize(
    ("rows", "same_bytes", "code", "verdict"),
    [
        (5000, 1000, "model.fit(x, y, steps_per_epoch=50)", "problems"),
        (5000, 1000, "session.run(train, feed)", "unknown"),
        (5000, 0, "model.fit(batches, steps_per_epoch=50)", "healthy"),
        (1000, 1000, "model.fit(x, y, steps_per_epoch=50)", "healthy"),
    ],
)
def test_all_of_the_data_in_each_step(tmp_path, rows, same_bytes, code, verdict):
    fed, shape = "_arg_x_0_0", [rows, 1000]
    ops = cheap(fed, "_Arg", shape=shape), cheap("w", "VariableV2"), product("y", fed, "w", shape=shape)
    found = advise(tmp_path, *ops, code=code, name="train", feeds={"fed": 1000, "constant": same_bytes})
    assert found["summary"]["verdict"] == verdict
    assert (found["advice"][0]["rule"] == "full-batch") == (verdict != "healthy")


@pytest.mark.parametrize(("maker", "is_found"), [("Relu", True), ("_Arg", False)])
def test_a_dense_layer_on_whole_feature_maps(tmp_path, maker, is_found):
    ops = cheap("maps", maker, shape=[400, 50, 50, 10]), cheap("flat", "Reshape", ["maps"], [400, 25_000])
    ops += cheap("w", "VariableV2", shape=[25_000, 100]), product("y", "flat", "w", shape=[400, 100])
    assert major(advise(tmp_path, *ops)) == [("hot-op", "train.py:13")] * is_found


def test_a_line_with_most_of_a_healthy_run_is_named(tmp_path):
    found = advise(tmp_path, cheap("x", "_Arg"), product("y", "x", "x"))
    [finding] = found["advice"]
    assert (found["summary"]["verdict"], finding["severity"], finding["line"]) == ("healthy", "low", "train.py:11")
    assert finding["saved_ns"] == pytest.approx(40 * 50 * MS, rel=0.02)


@pytest.mark.parametrize(("kept", "is_found"), [([10, 1000], True), ([500, 1000], False), ([1000, 10], False)])
def test_a_product_of_which_a_slice_keeps_little(tmp_path, kept, is_found):
    ops = cheap("x", "_Arg"), product("y", "x", "x"), cheap("part", "StridedSlice", ["y"], kept)
    assert major(advise(tmp_path, *ops)) == [("hot-op", "train.py:11")] * is_found


@pytest.mark.parametrize(("other_side", "is_found"), [("b", True), ("x", False)], ids=["two experts", "a mask"])
def test_a_select_by_row_computes_both_sides_for_each(tmp_path, other_side, is_found):
    ops = [cheap("x", "_Arg"), cheap("owners", "_Arg", shape=[1000]), product("a", "x", "x")]
    ops += [cheap("pick", "Select", ["owners", "a", other_side]), *[product("b", "x", "x")] * is_found]
    found = [row["line"] for row in advise(tmp_path, *ops)["advice"] if row["rule"] == "unused-result"]
    assert found == ["train.py:13"] * is_found


def encoded(ids, between):
    rows = [*ids, 1000]
    ops = [cheap("ids", "_Arg", shape=ids), cheap("table", "VariableV2", shape=[500, 1000])]
    ops += [cheap("rows", "GatherV2", ["table", "ids"], rows), cheap("w", "VariableV2"), cheap("count", "VariableV2")]
    ops += [cheap("between", between, ["rows"], rows), cheap("flat", "Reshape", ["between"])]
    return [*ops, product("first", "flat", "w"), product("second", "first", "w")]


@pytest.mark.parametrize(("assigned", "is_found"), [("count", True), ("w", False)])
@pytest.mark.parametrize("write", ["AssignAdd", "StridedSliceAssign", "ScatterNdUpdate"])
def test_a_metric_does_not_make_the_weights_change(tmp_path, write, assigned, is_found):
    found = advise(tmp_path, *encoded([1000], "Relu"), cheap("add", write, [assigned, "ids"]))
    assert major(found) == [("repeated-rows", "train.py:12")] * is_found


@pytest.mark.parametrize(("between", "is_found"), [("Relu", True), ("Cumsum", False)])
def test_the_rows_of_one_example_repeat_unless_they_are_mixed(tmp_path, between, is_found):
    assert major(advise(tmp_path, *encoded([100, 10], between))) == [("repeated-rows", "train.py:12")] * is_found


@pytest.mark.parametrize(
    ("longest", "mean", "steps", "severities"),
    [(30, 17, 400, ["high"]), (400, 60, 400, ["high"]), (400, 180, 400, ["low"]), (30, 17, 30, [])],
    ids=["all are short", "a few are long", "many are long", "the model cuts them"],
)
def test_padding_counts_only_where_ops_go_through_it(tmp_path, longest, mean, steps, severities):
    shape = [32, steps, 400]
    ops = cheap("x", "_Arg", shape=shape), ("y", "BatchMatMul", 50, ["x", "x"], [shape])
    found = advise(tmp_path, *ops, feeds={"rows": 32, "padded": 400, "longest": longest, "mean": mean})
    assert [row["severity"] for row in found["advice"] if row["rule"] == "padding"] == severities


def test_feature_maps_are_not_the_steps_of_padded_boxes(tmp_path):
    shape = [8, 80, 80, 64]
    ops = cheap("x", "_Arg", shape=shape), ("y", "Conv2D", 50, ["x", "x"], [shape])
    found = advise(tmp_path, *ops, feeds={"rows": 8, "padded": 100, "longest": 20, "mean": 7})
    assert "padding" not in [row["rule"] for row in found["advice"]]


def test_two_masks_are_no_choice_of_experts(tmp_path):
    ops = [cheap("x", "_Arg"), cheap("mask", "_Arg", shape=[1000]), product("a", "x", "x")]
    ops += [cheap("y", "Select", ["mask", "a", "x"]), product("b", "y", "y"), cheap("z", "Select", ["mask", "x", "b"])]
    assert major(advise(tmp_path, *ops)) == []


@pytest.mark.parametrize(("lookups", "is_found"), [(1, False), (2, True)])
def test_both_sides_of_a_pair_count_against_a_table_that_is_passed_in(tmp_path, lookups, is_found):
    ops = [cheap("ids", "_Arg", shape=[1000]), cheap("table", "_Arg", shape=[500, 1000]), cheap("w", "VariableV2")]
    for side in "ab"[:lookups]:
        ops += [cheap(side, "GatherV2", ["table", "ids"]), product(f"{side}1", side, "w")]
        ops.append(product(f"{side}2", f"{side}1", "w"))
    assert major(advise(tmp_path, *ops)) == [("repeated-rows", "train.py:13")] * is_found


def test_a_gather_within_each_example_has_no_table(tmp_path):
    ops = [cheap("ids", "_Arg", shape=[100, 10]), cheap("states", "_Arg", shape=[100, 50, 1000])]
    ops += [cheap("rows", "GatherV2", ["states", "ids"], [100, 10, 1000]), cheap("flat", "Reshape", ["rows"])]
    ops += [cheap("w", "VariableV2"), product("first", "flat", "w"), product("second", "first", "w")]
    assert major(advise(tmp_path, *ops)) == []


PAIR = [cheap("_arg_left_0_0", "_Arg"), cheap("right", "_Arg"), cheap("w", "VariableV2")]
PAIR += [product("a", "_arg_left_0_0", "w"), product("b", "right", "w"), cheap("gap", "Sub", ["a", "b"])]


@pytest.mark.parametrize("feeds", [{"same": "left"}, {"same": "phase right"}, {"copied": "left"}], ids=str)
def test_one_side_of_a_pair_that_repeats_is_half_of_the_work(tmp_path, feeds):
    first = advise(tmp_path, *PAIR, feeds=feeds)["advice"][0]
    assert (first["rule"], first["line"]) == ("hot-op", "train.py:5")
    assert first["speedup"] == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize(
    "ops",
    [
        [cheap("both", "Add", ["_arg_left_0_0", "right"]), product("a", "both", "w")],
        [*PAIR[3:], cheap("update", "ApplyAdam", ["w", "gap"])],
        [cheap("noise", "RandomUniform"), cheap("y", "Mul", ["_arg_left_0_0", "noise"]), product("a", "y", "w")],
    ],
    ids=["the inputs meet first", "it trains", "each copy gets its own noise"],
)
def test_a_feed_that_repeats_is_no_fault_if_its_results_do_not(tmp_path, ops):
    found = advise(tmp_path, *PAIR[:3], *ops, feeds={"same": "left", "copied": "left"})
    assert not any("The input" in row["evidence"] for row in found["advice"])


def test_copies_that_meet_a_table_are_different_rows(tmp_path):
    ops = cheap("y", "Add", ["_arg_left_0_0", "w"]), product("a", "y", "w"), cheap("gap", "Sub", ["a", "right"])
    assert major(advise(tmp_path, *PAIR[:3], *ops, feeds={"copied": "left"})) == []


@pytest.mark.parametrize(("trained_at", "is_found"), [(0, True), (20, False)])
def test_training_counts_only_between_the_calls(tmp_path, trained_at, is_found):
    found = advise(tmp_path, *PAIR, feeds={"same": "right"}, trained_at=trained_at)
    assert major(found) == [("hot-op", "train.py:5")] * is_found


def test_a_fault_in_the_graph_comes_before_a_feed_that_repeats(tmp_path):
    found = advise(tmp_path, *TWO_SIDES, cheap("pick", "Select", ["flag", "a", "b"]), feeds={"same": "x"})
    assert [rule for rule, _ in major(found)] == ["unused-result"]
