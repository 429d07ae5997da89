"""Loops of several kinds of call, and time between calls that is not Python. The values follow from arithmetic."""

import pytest
from support.cli import column, kinds, notes, ops, view
from support.recordings import AROUND_CALLS, AWAITING_DEVICE, BETWEEN_CALLS, Process
from support.synthetic import GPU, activity, op, trace, write

MS = 1_000_000


class Program:
    """Makes calls one after another. A kind's call runs the op that has its name, for all of its time."""

    def __init__(self, **kinds):
        """Each kind is its role, its op's type, its milliseconds, and the indices of its traced calls."""
        self.process, self.now, self.kinds, self.starts = Process(), 0, kinds, {name: [] for name in kinds}
        self.numbers = {
            name: self.process.kind(name, name, self.process.frame(line), role=kinds[name][0], fetches=f"{name}_1/op")
            for line, name in enumerate(kinds, 1)
        }

    def call(self, name, times=1):
        _, op_type, milliseconds, traced = self.kinds[name]
        for _ in range(times):
            starts, wall = self.starts[name], milliseconds * MS
            step = (
                trace(op("x", "Const", self.now, 0), op(name, op_type, self.now, wall, ["x"]))
                if len(starts) in traced
                else None
            )
            period = self.now - starts[-1] if starts else -1
            self.process.call(self.numbers[name], len(starts), self.now, wall, period, step=step)
            starts.append(self.now)
            self.now += wall

    def python(self, milliseconds):
        self.now += milliseconds * MS


def parts(*arguments):
    rows = view("usage", *arguments)["breakdown"]
    return {row["part"]: round(row["per_step_ns"] / MS, 3) for row in rows if row["per_step_ns"]}


def per_step(*arguments):
    return {name: row["per_step_ns"] / MS for name, row in ops("--by", "name", *arguments).items() if name != "x"}


@pytest.fixture
def gan(tmp_path):
    """An iteration is 3 * 10 + 2 * 6 + 8 ms in calls and 1 ms of Python. Every tenth has an evaluation too."""
    program = Program(
        critic=("train", "MatMul", 10, range(3, 90, 12)),
        generator=("train", "MatMul", 6, [4, 20, 40]),
        watch=("", "Sort", 8, [5]),
        test=("evaluate", "Conv2D", 40, [1]),
    )
    for iteration in range(40):
        program.call("critic", 3)
        program.call("generator", 2)
        program.call("watch")
        if iteration % 10 == 9:
            program.call("test")
        program.python(1)
    return write(tmp_path, program.process.files())


def test_each_kind_counts_as_often_as_it_is_called(gan):
    assert per_step(gan) == {"critic": 30, "generator": 12, "watch": 8}
    report = view("report", gan)
    assert {row["name"]: row["share"] for row in report["ops"][:2]} == pytest.approx(
        {"MatMul": 42 / 50, "Sort": 8 / 50}
    )
    assert (report["summary"]["kind"], report["summary"]["period_ns"]) == ("critic", 51 * MS)
    assert "An iteration of 6 calls takes 51.0 ms" in report["summary"]["headline"]
    assert "3 calls of critic, 2 of generator, 1 of watch" in notes("ops", gan)
    assert parts(gan) == {"python": 1, "compute": 50}


def test_a_kind_that_is_asked_for_is_alone(gan):
    assert per_step("--kind", "critic", gan) == {"critic": 10}
    assert parts("--kind", "critic", gan)["compute"] == 10
    assert parts("--kind", "generator", gan) == {"compute": 6}


def test_a_first_fetch_names_its_kind_too(gan):
    assert per_step("--kind", "generator/op", gan) == {"generator": 6}


def test_diff_compares_whole_iterations_when_another_kind_has_become_the_main_one(tmp_path):
    for name, milliseconds in (("before", 30), ("after", 2)):
        program = Program(train=("", "MatMul", 10, [3]), watch=("", "Sort", milliseconds, [5]))
        for _ in range(20):
            program.call("train")
            program.call("watch")
        write(tmp_path / name, program.process.files())
    summary = view("diff", tmp_path / "before", tmp_path / "after")["summary"]
    assert (summary["before_ns"], summary["after_ns"]) == (40 * MS, 12 * MS)
    summary = view("diff", "--kind", "train", tmp_path / "before", tmp_path / "after")["summary"]
    assert (summary["before_ns"], summary["after_ns"]) == (10 * MS, 10 * MS)


def test_a_prediction_counts_every_kind(gan):
    summary = view("whatif", "--speed-up", "MatMul=2", gan)["summary"]
    assert summary["speedup"] == pytest.approx(51 / (51 - 42 / 2), rel=0.01)


def test_advice_sees_the_ops_of_another_kind(tmp_path):
    program = Program(train=("", "MatMul", 11, [3, 9]), watch=("", "Sort", 9, [5]))
    for _ in range(20):
        program.call("train")
        program.call("watch")
    [finding] = view("advise", write(tmp_path, program.process.files()))["advice"]
    assert (finding["rule"], finding["ops"]) == ("hot-op", ["watch"])
    assert finding["speedup"] == pytest.approx(20 / (20 - 9), rel=0.01)


@pytest.mark.parametrize(("every", "batches"), [(10, 1), (2, 1), (30, 20)])
def test_an_evaluation_and_the_training_around_it_keep_their_own_times(tmp_path, every, batches):
    program = Program(train=("", "MatMul", 40, [3, 7]), evaluate=("", "Conv2D", 4, [2]))
    for index in range(1, 121):
        program.call("train")
        program.python(1)
        if index % every == 0:
            program.call("evaluate", batches)
    write(tmp_path, program.process.files())
    assert per_step(tmp_path) == {"train": 40}
    assert parts(tmp_path) == {"python": 1, "compute": 40}

    summary = view("report", "--kind", "evaluate", tmp_path)["summary"]
    assert summary["period_ns"] == (4 * MS if batches > 1 else None) and "takes 4.00 ms" in summary["headline"]
    assert parts("--kind", "evaluate", tmp_path) == {"compute": 4}
    predicted = view("whatif", "--kind", "evaluate", "--speed-up", "Conv2D=2", tmp_path)["summary"]
    assert predicted["speedup"] == pytest.approx(2, rel=0.01)


def test_python_between_training_steps_is_no_finding_about_the_evaluation(tmp_path):
    program = Program(train=("", "MatMul", 10, [3]), evaluate=("", "Conv2D", 4, [2]))
    for _ in range(20):
        program.call("train")
        program.python(30)
        program.call("evaluate")
    write(tmp_path, program.process.files())
    assert "python-gap" in column(view("advise", tmp_path)["advice"], "rule")
    assert "python-gap" not in column(view("advise", "--kind", "evaluate", tmp_path)["advice"], "rule")


def test_the_time_of_rare_calls_and_of_one_long_iteration_is_pointed_to(tmp_path):
    program = Program(train=("", "MatMul", 10, [3]), save=("", "SaveV2", 50, []))
    for index in range(1, 41):
        program.call("train")
        program.call("save", index % 20 == 10)
        program.python(900 * (index == 15))
    said = notes("usage", write(tmp_path, program.process.files()))
    assert "One iteration took 910 ms" in said and "other kinds take a further" in said
    assert kinds(tmp_path)["train"]["main"]


def early_returns(tmp_path, samples, is_traced=True):
    """Iterations of 20 ms, whose calls return after 1 ms. A GPU's kernel runs on until 12 ms have passed."""
    process = Process()
    kind, line = process.kind(frame=process.frame(5)), process.frame(6)
    for index in range(30):
        start = index * 20 * MS
        launch, kernel = op("net", "MatMul", start, MS), activity("net:MatMul", start + MS, 11 * MS)
        step = (
            trace(rows={GPU: [launch], "/device:GPU:0/stream:7": [kernel]}) if is_traced and index % 10 == 5 else None
        )
        process.call(kind, index, start, MS, 20 * MS if index else -1, nodes=0, step=step)
        for doing, milliseconds in samples.items():
            process.sample(start + 2 * MS, milliseconds * MS, line, doing)
    return write(tmp_path, process.files())


@pytest.mark.parametrize("samples", [{AWAITING_DEVICE: 11, BETWEEN_CALLS: 8}, {BETWEEN_CALLS: 19}])
def test_a_gpus_work_after_the_call_is_compute_whether_or_not_samples_see_a_wait(tmp_path, samples):
    assert parts(early_returns(tmp_path, samples)) == {"python": 8, "compute": 12}
    assert "11.0 ms per step passes between calls as a wait for the device" in notes("usage", tmp_path)


def test_without_traces_the_wait_is_part_of_the_call(tmp_path):
    early_returns(tmp_path, {AWAITING_DEVICE: 18, BETWEEN_CALLS: 1}, is_traced=False)
    assert parts(tmp_path) == {"python": 1, "call": 19}
    assert view("advise", tmp_path)["advice"] == []


def test_a_librarys_python_is_call_overhead(tmp_path):
    early_returns(tmp_path, {AWAITING_DEVICE: 11, AROUND_CALLS: 7, BETWEEN_CALLS: 1})
    assert parts(tmp_path) == {"python": 1, "call-overhead": 7, "compute": 12}
    assert "python-gap" not in column(view("advise", tmp_path)["advice"], "rule")


@pytest.mark.parametrize(
    ("starts", "walls", "headline"),
    [
        ([0, 10, 20, 120], [10, 10, 100, 100], "A typical step takes 10"),
        ([0, 10, 20, 30], [40, 40, 40, 40], "A call takes 40.0 ms, and overlapping threads start one every 10"),
    ],
)
def test_only_calls_that_overlap_are_said_to(tmp_path, starts, walls, headline):
    process = Process()
    kind = process.kind()
    for index, (start, wall) in enumerate(zip(starts, walls)):
        process.call(kind, index, start * MS, wall * MS, period=(start - starts[index - 1]) * MS if index else -1)
    assert headline in view("report", write(tmp_path, process.files()))["summary"]["headline"]
