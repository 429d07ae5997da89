"""whatif --batch-size on synthetic traces. Their ops are so long that overheads vanish beside them."""

import pytest
from support.cli import notes, run, view
from support.recordings import Process
from support.synthetic import op, trace, write

MS = 1_000_000


def chain(folder, *records, name="step", now=0):
    """Each record is (name, type, milliseconds, inputs, output shapes), and follows the one before."""
    ops = []
    for own, kind, ms, inputs, outputs in records:
        ops.append(op(own, kind, now, ms * MS + 1000, inputs, outputs))
        now += ms * MS + 1000
    return write(folder, {name: trace(*ops)})


def predict(folder, size, *more):
    return view("whatif", "--batch-size", size, *more, folder)["summary"]


def activation_and_update(folder, batch=64, width=100, name="step"):
    return chain(
        folder,
        ("_arg_x_0_0", "_Arg", 0, [], [[batch, width]]),
        ("w", "VariableV2", 0, [], [[width, width]]),
        ("act", "Tanh", 10, ["_arg_x_0_0"], [[batch, width]]),
        ("gradients/product", "MatMul", 10, ["_arg_x_0_0", "act"], [[width, width]]),
        ("clip", "Minimum", 10, ["gradients/product"], [[width, width]]),
        ("decay", "Square", 10, ["w"], [[width, width]]),
        ("update", "ApplyAdam", 10, ["w", "clip", "decay"], [[width, width]]),
        name=name,
        now=batch * 100 * MS,
    )


@pytest.mark.parametrize("width", [100, 64], ids=["other width", "as wide as the batch"])
def test_work_on_weights_is_paid_once(tmp_path, width):
    """Of 50 ms, the activation's 10 grow, and so do the 8 that the product does not spend on its weights."""
    found = predict(activation_and_update(tmp_path, width=width), 256)
    assert found["batch_size"] == 64 and found["predicted_iteration_ns"] == pytest.approx((32 + 4 * 18) * MS, rel=0.01)
    assert found["example_ns"] == pytest.approx(50 * MS / 64, rel=0.01)
    assert found["predicted_example_ns"] == pytest.approx(104 * MS / 256, rel=0.01)
    assert found["speedup_low"] < found["speedup"] == pytest.approx(4 * 50 / 104, rel=0.01)


def test_the_same_size_changes_nothing_and_a_smaller_one_loses(tmp_path):
    assert predict(activation_and_update(tmp_path), 64)["speedup"] == pytest.approx(1)
    assert predict(tmp_path, 32)["speedup"] == pytest.approx(25 / 41, rel=0.01)
    assert "was not used" not in notes("whatif", "--batch-size", 32, tmp_path)


def test_it_combines_with_other_changes_and_reaches_sql(tmp_path):
    found = predict(activation_and_update(tmp_path), 256, "--speed-up", "Tanh=4")
    assert found["predicted_iteration_ns"] == pytest.approx(74 * MS, rel=0.01)
    rows = view("sql", "--batch-size", 256, "select speedup from whatif_summary", tmp_path)["rows"]
    assert rows == [{"speedup": pytest.approx(predict(tmp_path, 256)["speedup"])}]


def test_time_major_sequences_and_their_reader(tmp_path):
    chain(
        tmp_path,
        ("next", "IteratorGetNext", 20, [], [[35, 20, 8], [20]]),
        ("rows", "Tanh", 30, ["next"], [[700, 8]]),
    )
    found = predict(tmp_path, 40)
    assert found["batch_size"] == 20 and found["predicted_iteration_ns"] == pytest.approx(100 * MS, rel=0.01)


def loop(folder, count, lead=0):
    """Steps of 10 ms. Five early ones are traced, and the one after each takes 12 ms."""
    process, now, wall = Process(), 0, -1
    kind = process.kind(frame=process.frame(5))
    for index in range(count):
        ops = [op("_arg_x", "_Arg", now + lead, 1000, [], [[64, 9]])]
        ops.append(op("act", "Tanh", now + lead + 1000, 10 * MS - 1000, ["_arg_x"], [[64, 9]]))
        period, wall = wall, lead + (12 if index in (2, 4, 6, 8, 10) else 10) * MS
        process.call(kind, index, now, wall, period, step=index in (1, 3, 5, 7, 9) and trace(*ops))
        now += wall
    return write(folder, process.files())


def test_the_call_after_a_trace_does_not_lengthen_the_prediction(tmp_path):
    assert predict(loop(tmp_path, 21), 128)["predicted_iteration_ns"] == pytest.approx(20 * MS, rel=0.01)


def test_the_overhead_of_a_call_shrinks_a_little_with_the_batch(tmp_path):
    overhead = predict(loop(tmp_path, 21, lead=MS), 4)["predicted_iteration_ns"] - 10 * MS / 16
    assert 0.4 * MS < overhead < 0.7 * MS


def without_input(folder):
    chain(folder, ("noise", "RandomUniform", 5, [], [[64, 9]]), ("act", "Tanh", 5, ["noise"], [[64, 9]]))


def without_shapes(folder):
    chain(folder, ("_arg_x", "_Arg", 0, [], [[64, 9]]), ("a", "Exp", 1, ["_arg_x"], []), ("b", "Exp", 9, ["a"], []))


def with_many_sizes(folder):
    for batch in (10, 20, 30, 40, 50):
        activation_and_update(folder, batch, name=f"step_{batch}")


@pytest.mark.parametrize(
    ("make", "reason"), [(without_input, "no feed"), (without_shapes, "not traced"), (with_many_sizes, "differs")]
)
def test_a_batch_that_cannot_be_found_is_refused(tmp_path, make, reason):
    make(tmp_path)
    found = predict(tmp_path, 128)
    assert reason in found["headline"]
    assert [found[key] for key in ("speedup", "predicted_iteration_ns", "batch_size", "example_ns")] == [None] * 4


def test_a_size_must_be_positive(tmp_path):
    assert "at least 1" in run("whatif", "--batch-size", 0, activation_and_update(tmp_path), status=2).stderr


@pytest.mark.parametrize(("name", "size"), [("keras-few_threads", 1024), ("tf2-few_threads", 512)])
def test_the_batch_of_a_real_program_is_found(gallery, name, size):
    assert predict(gallery / name, 1)["batch_size"] == size
