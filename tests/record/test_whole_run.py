"""`phases` on real programs, against their own stopwatches."""

import json
import sys
import textwrap
import time

import pytest
from support.cli import FIXTURES, PROGRAMS, assert_export_reads_back, column, execute, line_of, notes, run, view

SPIN = """
import time
def spin(seconds):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end: pass  # spin.
"""


class Recorded:
    def __init__(self, folder, script, *command, options=()):
        self.folder, self.script = folder, script
        start = time.perf_counter()
        command = [script.name if word == script else word for word in command]
        done = run("record", "-o", folder, *options, "--", *command, cwd=script.parent, env={"PYTHONPATH": PROGRAMS})
        self.outer_seconds = time.perf_counter() - start
        self.output, self.errors = done.stdout, done.stderr
        self.tables = view("phases", folder)
        self.wall = self.tables["summary"]["wall_ns"] / 1e9
        for table in ("phases", "lines"):
            assert sum(column(self.tables[table], "total_ns")) == self.tables["summary"]["wall_ns"]
        assert self.wall <= self.outer_seconds

    def rows(self, mark, table="lines"):
        return [row for row in self.tables[table] if row["line"] == line_of(self.script, f"# {mark}.")]

    def seconds(self, mark, table="lines"):
        return sum(column(self.rows(mark, table), "total_ns")) / 1e9

    def assert_agrees_with_stopwatch(self):
        planted = json.loads(self.output.splitlines()[-1])
        assert {name: self.seconds(name) for name in planted} == pytest.approx(planted, abs=0.05 * self.wall)
        return planted


@pytest.fixture
def record(tmp_path):
    def record_text(text, *arguments, python=sys.executable, options=()):
        script = tmp_path / "program.py"
        script.write_text(SPIN + textwrap.dedent(text))
        return Recorded(tmp_path / "out", script, python, script, *arguments, options=options)

    return record_text


def record_planted(python, name, folder):
    recorded = Recorded(folder / "out", PROGRAMS / name, python, PROGRAMS / name, folder)
    for phase in recorded.assert_agrees_with_stopwatch():
        assert phase in column(recorded.rows(phase), "phase")
    assert sum(row["share"] for row in recorded.tables["lines"] if row["line"] is None) < 0.15
    return recorded


def test_planted_phases_on_tensorflow_1(tf, tmp_path):
    recorded = record_planted(tf, "whole_run.py", tmp_path)
    sites = {phase: recorded.rows(phase)[0] for phase in ("load", "train", "save")}
    assert {phase: (row["phase"], row["inside"], row["count"]) for phase, row in sites.items()} == {
        "load": ("load", "np.loadtxt", None),
        "train": ("train", "Session.run", 40),
        "save": ("save", "Saver.save", 8),
    }
    report = view("report", recorded.folder)
    assert report["summary"]["wall_ns"] == recorded.tables["summary"]["wall_ns"]
    assert column(report["phases"], "total_ns") == column(recorded.tables["phases"], "total_ns")
    assert_export_reads_back(recorded.folder, tmp_path)


def test_planted_phases_on_tensorflow_2(tf2, tmp_path):
    recorded = record_planted(tf2, "tf2_whole_run.py", tmp_path)
    counted = {row["inside"]: row["count"] for row in recorded.tables["lines"] if row["phase"] in ("predict", "save")}
    assert (counted["Model.predict"], counted["Model.save"]) == (12, 10)
    in_keras = [row for row in recorded.rows("predict") + recorded.rows("train") if row["inside"]]
    assert sum(row["share"] for row in in_keras if row["phase"] == "python") < 0.005
    run("export", "--to", "chrome", "-o", tmp_path / "export.json", recorded.folder)
    assert view("phases", tmp_path / "export.json")["lines"] == recorded.tables["lines"]


def test_tracing_a_function_is_charged_to_its_own_lines(record, tf2):
    recorded = record(
        """
        import time
        import tensorflow as tf
        @tf.function
        def double(x):
            for _ in range(2):
                time.sleep(0.3)  # traced.
            return 2 * x
        double(tf.ones([]))
        """,
        python=tf2,
    )
    rows = recorded.rows("traced")
    assert rows[0]["phase"] == "build" and "time.sleep" in rows[0]["code"] and sum(column(rows, "total_ns")) > 0.3e9


def test_a_program_that_only_runs_ops_eagerly(record, tf2):
    recorded = record(
        """
        import tensorflow as tf
        from stopwatch import timed
        x = tf.ones([300, 300])
        with timed("eager"):
            for _ in range(1500): tf.matmul(x, x)  # eager.
        """,
        python=tf2,
    )
    recorded.assert_agrees_with_stopwatch()
    assert (recorded.rows("eager")[0]["phase"], recorded.rows("eager")[0]["inside"]) == ("python", "tf.matmul")


def test_native_code_that_holds_the_lock_gets_its_share(record, tmp_path):
    recorded = record("""
        from stopwatch import timed
        for _ in range(4):
            with timed("native"):
                sum(range(15000000))  # native.
            with timed("spin"):
                spin(0.2)
        """)
    recorded.assert_agrees_with_stopwatch()
    assert recorded.rows("native")[0]["phase"] == "load"
    assert "Slowest lines" in recorded.errors
    assert_export_reads_back(recorded.folder, tmp_path)


def test_deep_stacks_that_last_microseconds_are_sampled(record, tf2):
    """From Python 3.11, the next call overwrites them. Each method does 17 of the 35 sums."""
    found = record(
        """
        class Number:
            def __init__(self, depth):
                self.inner = Number(depth - 1) if depth else 1
            def __mul__(self, other):
                return self.inner * sum(range(60))  # times.
            def __add__(self, other):
                a = b = c = d = e = other
                return self.inner + sum(range(60))  # plus.
        number, end = Number(16), time.perf_counter() + 1
        while time.perf_counter() < end:
            number * 1, number + 1, sum(range(60))
        """,
        python=tf2,
    )
    assert [found.seconds("times"), found.seconds("plus")] == pytest.approx([17 / 35] * 2, abs=0.22)


def test_an_export_beside_a_recording_without_calls_is_not_counted(record, tmp_path):
    recorded = record("spin(0.2)")
    run("export", "--to", "chrome", "-o", tmp_path / "copy.json", recorded.folder)
    assert "another input has too" in run("info", recorded.folder, tmp_path / "copy.json").stdout


def test_a_wait_goes_to_the_thread_that_is_waited_for(record):
    recorded = record("""
        import queue, threading
        batches = queue.Queue(1)
        def load():
            while True:
                time.sleep(0.05)  # loader.
                batches.put(1)
        threading.Thread(target=load, daemon=True).start()
        for _ in range(20):
            batches.get()  # waits.
        """)
    assert recorded.seconds("loader") >= 0.85 and recorded.seconds("waits") < 0.15 * recorded.seconds("loader")


def test_a_thread_that_nobody_waits_for_is_shown_apart(record):
    recorded = record("""
        import threading
        threading.Thread(target=spin, args=[9], daemon=True).start()
        time.sleep(1)  # main.
        """)
    assert recorded.seconds("main") >= 0.9 and recorded.seconds("spin") < 0.15
    assert recorded.seconds("spin", "beside") >= 0.8


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_wait_goes_to_the_worker_processes(record, method):
    recorded = record(
        """
        import multiprocessing, sys
        if __name__ == "__main__":
            with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
                pool.map(spin, [0.5] * 6, 1)  # waits.
        """,
        method,
    )
    assert 1.2 <= recorded.seconds("spin") <= recorded.wall


def test_programs_that_a_script_runs_in_turn_are_one_run(tmp_path):
    script = tmp_path / "program.py"
    script.write_text("import time\ntime.sleep(0.4)  # sleep.\n")
    recorded = Recorded(tmp_path / "out", script, "sh", "-c", '"$0" "$1"; sleep 0.5; "$0" "$1"', sys.executable, script)
    assert recorded.seconds("sleep") == pytest.approx(0.8, abs=0.15) and recorded.wall >= 1.3
    assert "between one Python process and the next" in "".join(recorded.tables["notes"])


def test_totals_stay_right_under_the_size_cap(record):
    recorded = record(
        """
        import threading
        def rest(): time.sleep(9)
        for _ in range(10):
            threading.Thread(target=rest, daemon=True).start()
        time.sleep(1)  # first.
        time.sleep(2)  # second.
        """,
        options=["--max-size", "1M"],
    )
    assert sum(path.stat().st_size for path in recorded.folder.rglob("*") if path.is_file()) <= 1e6
    assert "sampled less often" in "".join(recorded.tables["notes"])
    # Most samples fall in the first second. By the end they are up to half a second apart.
    assert recorded.seconds("first") == pytest.approx(1, abs=0.4)
    assert recorded.seconds("second") == pytest.approx(2, abs=0.8)


def test_code_shows_a_statement_from_its_first_line(record):
    recorded = record("""
        outcome = max(
            1,
            time.sleep(0.3) or 2,
        )
        """)
    assert recorded.tables["lines"][0]["code"].startswith("outcome = max(")


def test_a_killed_program_keeps_its_time(tmp_path):
    program = "import os, time; time.sleep(1.5); os.kill(os.getpid(), 9)"
    run("record", "-o", tmp_path, "--", sys.executable, "-c", program, status=-9)
    summary = view("phases", tmp_path)["summary"]
    assert summary["wall_ns"] >= 1e9 and "is recorded for" in summary["headline"]


def test_forking_does_not_warn_of_the_samplers_thread(record, tf2):
    recorded = record(
        """
        import os, warnings
        warnings.simplefilter("always")
        if os.fork() == 0:
            os._exit(0)
        os.wait()
        """,
        python=tf2,
    )
    assert "multi-threaded" not in recorded.errors


@pytest.mark.parametrize("version", ["tf", "tf2"])
@pytest.mark.tensorflow
def test_timed_functions_look_as_they_did(request, version, record):
    python = request.getfixturevalue(version)
    recorded = record(
        """
        import inspect, pickle, traceback
        import tensorflow as tf
        for function in (tf.keras.Model.fit, tf.compat.v1.train.Saver.save, tf.compat.v1.train.write_graph):
            print(function.__name__, function.__module__, list(inspect.signature(function).parameters))
            print(inspect.isfunction(function), inspect.getsource(function)[:60], str(function.__doc__)[:40])
            print(pickle.loads(pickle.dumps(function)) is function)
        try:
            tf.compat.v1.train.write_graph(None, None, None)
        except Exception as error:
            print([frame.name for frame in traceback.extract_tb(error.__traceback__)])
        """,
        python=python,
    )
    assert recorded.output == execute(python, recorded.script).stdout


def test_an_older_recording_says_what_it_lacks():
    older = FIXTURES / "recording-v1"
    tables = view("phases", older)
    assert tables["summary"]["wall_ns"] is None and tables["phases"] == tables["lines"] == []
    assert "Record it again" in notes("phases", older) and "Record it again" in notes("report", older)
