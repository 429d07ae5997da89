"""The rules about time outside the steps, on runs whose every millisecond is written here."""

import pytest
from support.cli import view
from support.recordings import Process
from support.sampled import MAIN_CONTEXT, Sampled
from support.synthetic import op, trace, write

MS = 1_000_000


class Program:
    """A process whose journal and samples agree. Its lines are in train.py."""

    def __init__(self):
        self.journal, self.samples = Process(tensorflow="1.14.0"), Sampled()
        self.kinds, self.calls = {}, {}
        self.outer = MAIN_CONTEXT

    def python(self, line, ms, code="work()", function="<module>"):
        self.samples.spend(ms * MS, self.samples.frame(line, code, function=function))
        self.samples.now += 1  # Or the sample would be at the start of the next call.

    def enter(self, line, name, phase, ms):
        frame = self.samples.frame(line)
        self.samples.spend(ms * MS, frame, self.samples.context(frame, name, phase))

    def call(self, line=5, ms=10, role="train", code=""):
        if role not in self.kinds:
            self.kinds[role] = self.journal.kind(role, role, self.journal.frame(line))
        index, before = self.calls.get(role, (0, None))
        start = self.samples.now
        self.calls[role] = index + 1, start
        step = trace(op(role, "MatMul", start, ms * MS)) if index in (1, 3) else None
        period = -1 if before is None else start - before
        self.journal.call(self.kinds[role], index, start, ms * MS, period, step=step)
        frame = self.samples.frame(line, code)
        context = self.samples.context(frame, "Session.run", identity=role, parent=self.outer)
        self.samples.spend(ms * MS, frame, context)

    def train(self, steps=100, after=lambda step: None):
        for step in range(steps):
            self.call()
            after(step)
        return self

    def advice(self, folder):
        """The findings above low severity."""
        files = {**(self.journal.files() if self.kinds else {}), **self.samples.files()}
        return [row for row in view("advise", write(folder, files))["advice"] if row["severity"] != "low"]


def summary(rows):
    return [(row["rule"], row["line"], round(row["saved_ns"] / MS)) for row in rows]


@pytest.mark.parametrize(
    ("every", "ms", "expected"), [(1, 20, [("frequent-saves", "train.py:7", 2000)]), (10, 20, []), (100, 900, [])]
)
def test_saves_count_if_they_are_many_and_take_long(tmp_path, every, ms, expected):
    program = Program()
    program.train(after=lambda step: step % every or program.enter(7, "Saver.save", "save", ms))
    assert summary(program.advice(tmp_path)) == expected


def test_writing_summaries_is_not_saving(tmp_path):
    program = Program()
    program.train(after=lambda _: program.enter(8, "FileWriter.flush", "save", 15))
    assert summary(program.advice(tmp_path)) == [("frequent-summaries", "train.py:8", 1500)]


def test_summaries_that_no_trace_has_are_known_by_their_slow_calls(tmp_path):
    program = Program()
    for step in range(100):
        program.call(ms=110 if step % 5 == 4 else 10)
        if step % 5 == 4:
            program.enter(8, "FileWriter.add_summary", "save", 1)
    assert summary(program.advice(tmp_path))[0] == ("frequent-summaries", "train.py:5", 20 * 101)


@pytest.mark.parametrize(
    ("role", "code", "every", "is_found"),
    [
        ("evaluate", "run(loss)", 10, True),
        ("evaluate", "run(loss)", 99, False),
        ("predict", "predict(x_test)", 10, True),
        ("predict", "predict(states)", 10, False),
    ],
)
def test_evaluation_counts_if_it_recurs_and_is_no_part_of_training(tmp_path, role, code, every, is_found):
    program = Program()
    program.train(after=lambda step: step % every or program.call(9, 30 * every, role, code))
    found = [row for row in summary(program.advice(tmp_path)) if row[0] == "frequent-evaluation"]
    assert found == [("frequent-evaluation", "train.py:9", 3000)] * is_found


@pytest.mark.parametrize("name", ["Saver.restore", "keras.load_model", "Model.set_weights", "Session.__init__"])
def test_what_is_set_up_once_is_not_part_of_the_gain(tmp_path, name):
    program = Program()
    program.enter(2, "Model.compile", "build", 500)
    program.train(after=lambda _: program.enter(4, name, "set-up", 30))
    assert summary(program.advice(tmp_path)) == [("repeated-setup", "train.py:4", 3000)]


@pytest.mark.parametrize(("ms", "expected"), [(4000, [("slow-load", "train.py:2", 4000)]), (900, [])])
def test_loading_counts_if_it_is_long_enough_to_wait_for(tmp_path, ms, expected):
    program = Program()
    program.python(2, ms)
    found = program.train(steps=20).advice(tmp_path)
    assert summary(found) == expected and all(row["once"] for row in found)


@pytest.mark.parametrize(
    ("ms_at", "rule"),
    [
        (lambda step: 1 + step / 2, "slowing-down"),
        (lambda _: 25, "python-gap"),
        (lambda step: 1 if step < 70 else 80, "python-gap"),
    ],
)
def test_only_steady_growth_is_slowing_down(tmp_path, ms_at, rule):
    program = Program()
    program.train(after=lambda step: program.python(6, ms_at(step)))
    assert [row[:2] for row in summary(program.advice(tmp_path))] == [(rule, "train.py:6")]


def test_a_slow_function_comes_before_a_line_that_is_slower_than_any_of_its_own(tmp_path):
    program = Program().train()
    program.python(30, 700)
    for line, ms in ((20, 500), (21, 600), (22, 500)):
        program.python(line, ms, function="score")
    assert summary(program.advice(tmp_path)) == [("costly-line", "train.py:21", 2300)]


def test_a_short_ending_is_no_fault(tmp_path):
    program = Program().train()
    program.python(30, 800)
    assert program.advice(tmp_path) == []


@pytest.mark.parametrize(("code", "rule"), [("rows = np.loadtxt(path)", "slow-load"), ("solve(rows)", "costly-line")])
def test_a_program_with_no_calls_gets_its_line(tmp_path, code, rule):
    program = Program()
    program.python(3, 3000, code)
    assert summary(program.advice(tmp_path)) == [(rule, "train.py:3", 3000)]


def test_a_program_with_no_calls_can_be_held_up(tmp_path):
    program = Program()
    program.python(3, 3000)
    program.samples.load(cpu=1000 * MS, held_up=1000 * MS, queued=2000 * MS, busy=3000 * MS)
    assert "cpu-contention" in [row["rule"] for row in program.advice(tmp_path)]


@pytest.mark.parametrize(("ms", "is_found"), [(1000, True), (200, False)])
def test_validation_that_outweighs_its_fit_counts_after_two_epochs(tmp_path, ms, is_found):
    program = Program()
    frame = program.samples.frame(5, "model.fit(data)")
    program.outer = program.samples.context(frame, "Model.fit", "train")
    program.train(steps=40, after=lambda step: step % 20 != 19 or program.call(5, ms, "evaluate"))
    assert ("frequent-evaluation" in [row["rule"] for row in program.advice(tmp_path)]) == is_found


def test_growth_with_no_line_yields_to_the_line_that_slows_down(tmp_path):
    program = Program()

    def append(step):
        program.python(7, 1 + step / 2)
        program.journal.memory(program.samples.now, 10**8 + step * 10**7)

    assert [(row["rule"], row["line"]) for row in program.train(after=append).advice(tmp_path)] == [
        ("slowing-down", "train.py:7")
    ]


def test_the_loop_of_a_program_that_only_reads_input_is_its_main_thread(tmp_path):
    program = Program()
    program.kinds["input"] = program.journal.kind("input", "input", program.journal.frame(5), auxiliary=True)
    for _ in range(50):
        program.call(role="input")
        program.python(7, 40)
    assert program.advice(tmp_path)[0]["line"] == "train.py:7"
    assert view("usage", tmp_path)["python"][0]["activity"] == "between-calls"


@pytest.mark.parametrize(("ms", "expected"), [(450, []), (1500, [("costly-line", "low")])])
def test_an_ordinary_set_up_is_no_finding_however_short_the_run(tmp_path, ms, expected):
    program = Program()
    program.enter(4, "Model.fit", "set-up", ms)
    program.train()
    rows = view("advise", write(tmp_path, {**program.journal.files(), **program.samples.files()}))["advice"]
    assert [(row["rule"], row["severity"]) for row in rows if row["line"] == "train.py:4"] == expected


@pytest.mark.parametrize(("nodes", "ms", "is_found"), [(2000, 900, True), (200, 900, False), (2000, 400, False)])
def test_an_unrolled_graph_is_found_on_a_machine_that_builds_it_quickly(tmp_path, nodes, ms, is_found):
    program = Program()
    program.journal.nodes(dict.fromkeys(["train", *map(str, range(nodes))], program.journal.frame(3)))
    program.enter(4, "Optimizer.minimize", "build", ms)
    found = program.train(10).advice(tmp_path)
    assert [(row["rule"], row["line"]) for row in found] == [("slow-build", "train.py:3")] * is_found
