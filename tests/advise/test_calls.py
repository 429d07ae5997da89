"""The rules about how calls are made, on the cases that come close to each other."""

import pytest
from support.cli import column, run, view
from support.recordings import BETWEEN_CALLS, Process
from support.sampled import Sampled
from support.synthetic import op, trace, write

US, MS, MB = 1000, 1_000_000, 1_000_000


class Loop:
    """Each call is a name, its time, the ops of its trace, and what it is fed. Calls are at lines 5, 6 and so on."""

    def __init__(self, *calls, count=40, gap=0, code="", **facts):
        self.process = process = Process(**facts)
        kinds = [process.kind(name, name, process.frame(5 + i, code=code)) for i, (name, *_) in enumerate(calls)]
        self.period = sum(wall for _, wall, *_ in calls) + gap
        for index in range(count):
            now = index * self.period
            for kind, (_, wall, ops, _) in zip(kinds, calls):
                step = trace(*ops(now)) if index in (5, 15, 25) else None
                process.call(kind, index, now, wall, self.period if index else -1, step=step)
                now += wall
        for kind, (*_, fed) in zip(kinds, calls):
            process.feeds(kind, **{"looks": 4, "group": kind, **fed})

    def advice(self, folder):
        return view("advise", write(folder, self.process.files()))["advice"]

    def major(self, folder):
        return [(row["rule"], row["line"]) for row in self.advice(folder) if row["severity"] != "low"]


def product(ns, name="net", lead=0, rows=128):
    return lambda start: [op(name, "MatMul", start + lead, ns, [], [[rows, 64]])]


def training(start):
    return [op("net", "MatMul", start, 10 * MS), op("update", "ApplyAdam", start + 10 * MS, 10 * MS, ["net"])]


def test_a_second_forward_pass_saves_its_whole_time(tmp_path):
    shared = {"fed": MB, "group": 1}
    loop = Loop(("train", 20 * MS, training, shared), ("evaluate", 10 * MS, product(10 * MS), shared))
    first = loop.advice(tmp_path)[0]
    assert (first["rule"], first["line"], first["at_most"]) == ("repeated-work", "train.py:6", False)
    assert first["speedup"] == pytest.approx(30 / 20, rel=0.03) and "train.py:5" in first["evidence"]


@pytest.mark.parametrize(
    ("name", "ops", "train_feeds", "feeds"),
    [
        ("evaluate", "net", {}, {"group": 2}),
        ("evaluate", "other", {}, {}),
        ("predict", "net", {"adds": True}, {}),
        ("train-2", "net", {}, {}),
    ],
    ids=["other feeds", "other ops", "targets made from the result", "two updates"],
)
def test_calls_that_cannot_be_merged_repeat_nothing(tmp_path, name, ops, train_feeds, feeds):
    shared = {"fed": MB, "group": 1}
    loop = Loop(
        ("train", 20 * MS, training, shared | train_feeds), (name, 10 * MS, product(10 * MS, ops), shared | feeds)
    )
    assert "repeated-work" not in column(loop.advice(tmp_path), "rule")


@pytest.mark.parametrize(
    ("code", "found"),
    [("session.run(y, feeds)", []), ("z = session.run(y, feeds)[i]", [("repeated-work", "train.py:5")])],
)
def test_an_unchanged_result_is_a_fault_unless_the_loop_is_a_benchmark(tmp_path, code, found):
    fed = {"fed": MB, "constant": MB, "unchanged": True}
    assert Loop(("predict", 10 * MS, product(10 * MS), fed), code=code).major(tmp_path) == found


@pytest.mark.parametrize(
    ("fed", "rule", "said"),
    [
        ({"fed": 9 * MB, "constant": 8 * MB, "name": "table"}, "constant-feed", "'table'"),
        ({"fed": 1000, "fetches": 1, "fetched": 8 * MB}, "constant-feed", "copies out 8.00 MB"),
        ({"fed": MB, "converted": MB, "conversion": 1}, "slow-feed", "a Python list"),
        ({"fed": 8 * MB, "converted": 8 * MB, "conversion": 2}, "slow-feed", "another dtype"),
    ],
)
def test_a_calls_overhead_is_put_down_to_what_it_moves(tmp_path, fed, rule, said):
    first = Loop(("train", 10 * MS, product(2 * MS, lead=8 * MS), fed)).advice(tmp_path)[0]
    assert first["rule"] == rule and said in first["evidence"]
    assert first["at_most"] and first["speedup"] == pytest.approx(10 / 2, rel=0.01)


@pytest.mark.parametrize(
    ("size", "lead"), [(8 * MB, MS // 2), (1000, 8 * MS)], ids=["cheap", "too small to be the cause"]
)
def test_a_constant_feed_that_costs_nothing_is_no_fault(tmp_path, size, lead):
    loop = Loop(("train", 10 * MS, product(10 * MS - lead, lead=lead), {"fed": size, "constant": size}))
    assert "constant-feed" not in column(loop.advice(tmp_path), "rule")


def small(name, rows, count=1200):
    return Loop(
        (name, 300 * US, product(40 * US, lead=200 * US, rows=rows), {"fed": 400, "rank": 2, "rows": rows}), count=count
    )


@pytest.mark.parametrize(
    ("name", "rows", "severity"),
    [("train", 1, "high"), ("train", 32, "low"), ("predict", 32, "high"), ("train", 512, None)],
)
def test_a_small_call_is_judged_by_its_batch_and_its_purpose(tmp_path, name, rows, severity):
    found = {row["rule"]: row["severity"] for row in small(name, rows).advice(tmp_path)}
    assert found.get("small-calls") == severity


def test_a_few_small_calls_are_no_fault(tmp_path):
    assert small("predict", 1, count=40).major(tmp_path) == []


def test_a_batch_of_one_that_keeps_a_convolution_busy_is_no_fault(tmp_path):
    def convolution(start):
        return [op("conv", "Conv2D", start, 5 * MS, [], [[1, 256, 256, 64]])]

    assert Loop(("predict", 5 * MS, convolution, {"fed": MB, "rank": 4, "rows": 1}), count=200).major(tmp_path) == []


@pytest.mark.parametrize(
    ("code", "library", "caller", "said"),
    [
        ("time.sleep(0.01)", None, None, "sleeps"),
        ("seen = np.append(seen, x)", None, None, "in a list"),
        ("row = table.iloc[i]", "lib/site-packages/pandas/core/indexing.py", None, "NumPy array"),
        ("work()", None, "lib/site-packages/keras/callbacks.py", "on_epoch_end"),
        ("work()", None, None, "once before the loop"),
    ],
)
def test_the_fix_for_python_follows_from_its_line(tmp_path, code, library, caller, said):
    loop = Loop(("train", 2 * MS, product(2 * MS), {}), gap=8 * MS)
    process = loop.process
    frame = process.frame(9, code=code, caller=process.frame(1, caller) if caller else 0)
    frame = process.frame(1, library, frame) if library else frame
    for index in range(40):
        process.sample(index * loop.period + 5 * MS, 8 * MS, frame, BETWEEN_CALLS)
    first = loop.advice(tmp_path)[0]
    assert (first["rule"], first["line"], first["at_most"]) == ("python-gap", "train.py:9", True)
    assert said in first["fix"] and first["speedup"] == pytest.approx(10 / 2, rel=0.01)


@pytest.mark.parametrize(("entered", "said"), [("Iterator.__next__", "frees the iterator"), ("np.load", "loops in")])
def test_time_at_the_head_of_a_loop_over_a_dataset_is_not_pythons(tmp_path, entered, said):
    loop, sampled = Loop(("train", 20 * MS, product(20 * MS), {}), gap=80 * MS), Sampled()
    call, head = sampled.frame(5), sampled.frame(4, "for batch in batches:")
    for _ in range(40):
        sampled.spend(20 * MS, call, sampled.context(call, identity="train"))
        sampled.spend(MS, head, sampled.context(head, entered, "calls"))
        sampled.spend(79 * MS, head)
    first = view("advise", write(tmp_path, {**loop.process.files(), **sampled.files()}))["advice"][0]
    assert (first["rule"], first["line"]) == ("python-gap", "train.py:4") and said in first["fix"]


@pytest.mark.parametrize(("value", "line"), [("True", 2), ("options.debug", 2), ("False", 7)])
def test_an_eager_fit_is_blamed_on_the_switch_that_may_have_caused_it(tmp_path, value, line):
    process = Sampled()
    switch, fit = process.frame(2, f"tf.config.run_functions_eagerly({value})"), process.frame(7)
    process.spend(MS, switch, process.context(switch, "tf.config.run_functions_eagerly", "set-up"))
    inside = process.frame(9, file="lib/site-packages/tensorflow/python/ops/math_ops.py", function="add", caller=fit)
    process.spend(4000 * MS, inside, process.context(fit, "Model.fit", "train"))
    first = view("advise", write(tmp_path, process.files()))["advice"][0]
    assert (first["rule"], first["line"]) == ("eager-ops", f"train.py:{line}")


def eager(folder, dispatch_ms, kernel_ms, kernel="mat_mul", file="ops/gen_math_ops.py"):
    process, package = Sampled(), "lib/site-packages/tensorflow/python/"
    wrapper = process.frame(9, file=package + "ops/math_ops.py", function="matmul", caller=process.frame(7))
    process.spend(dispatch_ms * MS, wrapper)
    process.spend(kernel_ms * MS, process.frame(9, file=package + file, function=kernel, caller=wrapper))
    return view("advise", write(folder, process.files()))["advice"]


def test_eager_ops_are_found_in_a_program_with_no_calls(tmp_path):
    [finding] = eager(tmp_path, 2000, 2000)
    assert (finding["rule"], finding["line"], finding["saved_ns"]) == ("eager-ops", "train.py:7", 4000 * MS)


def test_large_eager_products_are_no_fault_but_another_slow_op_gets_its_line(tmp_path):
    assert eager(tmp_path / "product", 100, 3900) == []
    assert column(eager(tmp_path / "sort", 100, 3900, "top_kv2"), "rule") == ["costly-line"]


def test_building_a_graph_is_not_eager(tmp_path):
    found = eager(tmp_path, 2000, 2000, "_apply_op_helper", "framework/op_def_library.py")
    assert "eager-ops" not in column(found, "rule")


@pytest.mark.parametrize("name", ["constant_feed", "slow_feed", "repeated_work"])
def test_what_is_known_of_feeds_survives_an_export(gallery, tmp_path, name):
    run("export", "--to", "chrome", "-o", tmp_path / "trace.json", gallery / name)
    before, after = (view("advise", path)["advice"][0] for path in (gallery / name, tmp_path / "trace.json"))
    assert (after["rule"], after["evidence"]) == (before["rule"], before["evidence"])


def test_a_loop_of_predict_is_one_finding_also_when_asked_about_by_name(gallery):
    for options in ([], ["--kind", "predict"]):
        [finding] = view("advise", *options, gallery / "tf2-small_calls")["advice"]
        assert finding["rule"] == "small-calls" and "tf.function" not in finding["fix"]


def test_a_low_bound_leaves_a_later_fix_its_saving(tmp_path):
    def tiny_ops(start):
        inputs = [[f"op{i - 2}"] * (i > 1) for i in range(60)]
        return [op(f"op{i}", "Add", start + i // 2 * 8 * US, 8 * US, inputs[i], [[32, 4]]) for i in range(60)]

    fed = {"fed": 400, "rank": 2, "rows": 32}
    loop = Loop(("train", 300 * US, tiny_ops, fed), count=1200, usable_cores=2, affinity_cores=2)
    found = {row["rule"]: row for row in loop.advice(tmp_path)}
    assert (found["small-calls"]["severity"], found["small-calls"]["at_most"]) == ("low", True)
    threads = found["many-threads"]
    assert threads["saved_ns"] == pytest.approx(1200 * 300 * US * (1 - 1 / threads["speedup"]), rel=0.02)
