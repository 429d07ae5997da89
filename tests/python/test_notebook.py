"""A notebook's cells, in a real Jupyter kernel with real TensorFlow. Each version runs them all once."""

import json
import re
import textwrap
import types
from pathlib import Path

import pytest
from support.cli import TOOLS, execute
from support.pages import read_html

MODELS = {
    "tf": """\
        x = tf.placeholder(tf.float32, [None, 8])
        hidden = tf.matmul(x, tf.Variable(tf.ones([8, 8])), name="hidden")
        train = tf.train.GradientDescentOptimizer(1e-6).minimize(tf.reduce_mean(hidden))
        session = tf.Session()
        session.run(tf.global_variables_initializer())
        def step():
            session.run(train, {x: data})
        step()
        """,
    "tf2": """\
        @tf.function
        def update(x): hidden = tf.matmul(x, weights, name="hidden"); weights.assign_sub(1e-6 * hidden[:8])
        weights = tf.Variable(tf.ones([8, 8]))



        def step(): update(data)
        step()
        """,
}
AGAIN = """\
    with stepscope.record("again") as {name}:
        for _ in range({calls}): step()
    """
MAGIC = """\
    %%stepscope

    for _ in range(4): step()
    time.sleep(0.2)
    def later(): time.sleep(0.2)
    6 * 7"""
CELLS = {
    "imports": """\
        import gc, json, os, shutil, threading, time, numpy as np, tensorflow as tf
        import stepscope
        data = np.ones((16, 8), np.float32)
        def show(*values): print(json.dumps(values))
        def calls(profile): return sum(row["calls"] for row in profile.info().tables["kinds"])
        def lines(profile): return profile.phases(top=0).tables["lines"]
        def failure(action):
            try: action()
            except Exception as error: return type(error).__name__ + ": " + str(error)
        """,
    "model": None,
    "keras": """\
        model = tf.keras.Sequential([tf.keras.layers.Dense(8, input_shape=[8])])
        model.compile("sgd", "mse")
        model.train_on_batch(data, data)
        """,
    "block": """\
        def work(): time.sleep(0.4)
        began = time.monotonic()
        with stepscope.record() as profile:
            thread = threading.Thread(target=work); thread.start()
            for _ in range(5): step()
            time.sleep(0.3)
            thread.join()
        took = time.monotonic() - began
        profile
        """,
    "facts": """\
        phases = profile.phases(top=0).tables
        show(calls(profile), took, phases, profile.ops(by="name", top=0), profile.sql("SELECT * FROM frames"),
             profile.folder, os.stat(profile.folder).st_mode & 0o777)
        """,
    "table": "profile.ops(by='line')",
    "viewer": "profile.view()",
    "collected": """\
        with stepscope.record() as dropped: step()
        with stepscope.record() as closed: step()
        folders = [dropped.folder, closed.folder]
        there = list(map(os.path.exists, folders))
        del dropped; gc.collect(); closed.close()
        show(there, list(map(os.path.exists, folders)))
        """,
    "first": AGAIN.format(name="first", calls=3),
    "own files": """\
        [process] = [entry.path for entry in os.scandir("again") if entry.is_dir()]
        mine = ["again/notes.txt", "again/mine.stepscope", process + "/notes.txt", process + "/graph-0/notes.txt"]
        for path in mine: open(path, "w").close()
        """,
    "wrong option": 'with stepscope.record("again", every=0): step()',
    "second": AGAIN.format(name="second", calls=7),
    "both": """\
        show(calls(first), calls(second), calls(stepscope.open("again")), list(map(os.path.exists, mine)),
             [row["line"] for row in second.ops(by="name", top=0) if row["name"] == "hidden"],
             failure(lambda: first.add("again")))
        for path in mine: os.remove(path)
        """,
    "raises": AGAIN.format(name="failed", calls=2) + "    1 / 0",
    "interrupted": AGAIN.format(name="stopped", calls=1) + '    print("interrupt me")\n        time.sleep(600)',
    "after": AGAIN.format(name="after", calls=6),
    "endings": """\
        show(calls(failed), failed.report().notes, failed.advise().tables["summary"][0]["verdict"],
             stopped.report().notes, calls(after), after.report().notes, len(after.steps()))
        """,
    "limits": 'show([bool(one.info().tables["limits"]) for one in (failed, profile, first, second, stopped, after)])',
    "cut short": """\
        import sys
        def interrupt_in(name):
            def on_event(frame, event, _):
                code = frame.f_code
                if event == "call" and code.co_name == name and "stepscope_recorder" in code.co_filename:
                    raise KeyboardInterrupt
            sys.setprofile(on_event)
        found = []
        for name in ("append", "_start_clock", "_end_trace"):
            try:
                with stepscope.record() as cut:
                    interrupt_in(name)
                    for _ in range(3): step()
            except KeyboardInterrupt: found.append("stopped by KeyboardInterrupt" in " ".join(cut.info().notes))
            with stepscope.record() as whole:
                for _ in range(3): step()
            found.append(len(whole.steps()) > 0)
        show(*found)
        """,
    "refusals": """\
        with stepscope.record("kept", replace=False): step()
        with stepscope.record("busy"): busy = failure(stepscope.record("busy").__enter__)
        shutil.copy("again/.stepscope-block", "kept")
        show(failure(stepscope.record("kept").__enter__), calls(stepscope.open("kept")), busy)
        """,
    "keras twice": """\
        for count in (2, 3):
            with stepscope.record() as fitted:
                for _ in range(count): model.train_on_batch(data, data)
            kinds = {row["kind"]: row["calls"] for row in fitted.info().tables["kinds"]}
            show(kinds["train"], [row["line"] for row in fitted.ops(top=0) if "MatMul" in row["name"]])
        """,
    "magic": MAGIC,
    "magic again": MAGIC,
    "magic's profile": "show(calls(last_profile), lines(last_profile), last_profile.sql('SELECT file FROM frames'))",
    "magic with options": "%%stepscope named -o 'a folder' --count 1 --report\nlater(); step(); step();",
    "named": "show(os.path.basename(named.folder), len(named.steps()), lines(named))",
    "magic raises": "%%stepscope\nstep()\n1 / 0",
    "magic interrupted": "%%stepscope\nstep()\nprint('interrupt me')\ntime.sleep(600)",
    "magic misused": "%%stepscope --bogus\nprint('ran')",
    "restart": None,
    "extension": "%load_ext stepscope",
    "after restart": "%%stepscope -o again --report\nimport time; time.sleep(0.1)",
    "replaced": "import json; print(json.dumps([last_profile.info().tables['kinds']]))",
}


@pytest.fixture(scope="module", params=["tf", "tf2"])
def notebook(request, tf2, package_env, tmp_path_factory):
    """What each cell gave, by name. The client is that of TensorFlow 2's environment."""
    folder = tmp_path_factory.mktemp("notebook")
    (folder / "tmp").mkdir()
    cells = {**CELLS, "model": MODELS[request.param]}
    sources = json.dumps([source and textwrap.dedent(source) for source in cells.values()])
    env = {**package_env, "TMPDIR": folder / "tmp", "IPYTHONDIR": folder / "ipython"}
    python = request.getfixturevalue(request.param)
    if "LD_PRELOAD" in env:  # The sanitizer passes C++'s exceptions on only if their library is there from the start.
        env["LD_PRELOAD"] += f" {Path(tf2).parents[1] / 'lib/libstdc++.so.6'}"
    done = execute(tf2, TOOLS / "in_kernel.py", python, input=sources, cwd=folder, env=env, timeout=900)
    (folder / "cells.json").write_text(done.stdout)
    results = zip([name for name in cells if cells[name]], json.loads(done.stdout), strict=True)
    return {"folder": folder, **{name: types.SimpleNamespace(**result) for name, result in results}}


def values(cell):
    assert cell.error is None, cell.traceback
    return json.loads(cell.printed)


def line(cell, number):
    return f"In[{cell.number}]:{number}"


def test_only_the_cells_that_should_fail_do(notebook):
    errors = {name: cell.error.split(":")[0] for name, cell in notebook.items() if getattr(cell, "error", None)}
    assert errors == {
        "wrong option": "ValueError",
        **dict.fromkeys(["raises", "magic raises"], "ZeroDivisionError"),
        **dict.fromkeys(["interrupted", "magic interrupted"], "KeyboardInterrupt"),
    }


def test_the_run_is_the_block_and_its_lines_are_those_of_cells(notebook):
    calls, took, phases, ops, *_ = values(notebook["facts"])
    assert calls == 5 and 0.4 <= phases["summary"][0]["wall_ns"] / 1e9 <= took
    code = {row["line"]: row["code"] for row in phases["lines"]}
    assert code[line(notebook["block"], 6)] == "time.sleep(0.3)"
    assert line(notebook["model"], 7) in code
    [hidden] = [row for row in ops if row["name"] == "hidden"]
    assert hidden["line"] == line(notebook["model"], 2) and 'name="hidden"' in hidden["code"]


def test_the_kernels_frames_and_threads_are_left_out(notebook):
    _, _, phases, _, frames, *_ = values(notebook["facts"])
    assert line(notebook["block"], 1) in {row["line"] for row in phases["beside"]}
    assert all(re.match(r"In\[\d+\]:", row["line"] or "In[0]:") for row in phases["lines"] + phases["beside"])
    files = {row["file"] for row in frames if "run_closure" not in row["function"]}
    files |= {row["file"] for row in values(notebook["magic's profile"])[2]}
    assert [file for file in files if re.search(r"IPython|tornado|traitlets|zmq|kernelbase|heartbeat", file)] == []


def test_a_temporary_recording_is_private_and_lasts_as_long_as_its_profile(notebook):
    *_, folder, mode = values(notebook["facts"])
    assert folder.startswith(str(notebook["folder"] / "tmp")) and mode == 0o700
    assert values(notebook["collected"]) == [[True, True], [False, False]]
    assert list((notebook["folder"] / "tmp").glob("stepscope-*")) == []


def test_a_cell_that_is_run_again_replaces_its_recording_and_nothing_else(notebook):
    *calls, kept, lines, refusal = values(notebook["both"])
    assert calls == [3, 7, 7] and kept == [True] * 4 and lines == [line(notebook["model"], 2)]
    assert "has been recorded again" in refusal
    assert values(notebook["replaced"]) == [[]]


def test_other_recordings_are_never_replaced(notebook):
    kept, calls, busy = values(notebook["refusals"])
    assert "there is a recording here already" in kept and calls == 1 and "another block is recording here" in busy


def test_a_block_says_how_it_ended_and_the_next_starts_afresh(notebook):
    failed_calls, failed, verdict, stopped, calls, notes, steps = values(notebook["endings"])
    assert failed_calls == 2 and "stopped by ZeroDivisionError" in " ".join(failed) and verdict != "healthy"
    assert "stopped by KeyboardInterrupt" in " ".join(stopped)
    assert calls == 6 and steps > 0 and "stopped" not in " ".join(notes)


def test_an_interrupt_inside_the_recorder_spoils_neither_its_block_nor_the_next(notebook):
    assert values(notebook["cut short"]) == [True] * 6


def test_the_machine_is_measured_unless_the_block_failed(notebook):
    [[failed, *others]] = values(notebook["limits"])
    assert not failed and any(others)  # On a busy machine, one measurement can come to nothing.


def test_a_keras_model_from_an_earlier_cell_has_its_layers_lines_each_time(notebook):
    assert notebook["keras twice"].error is None
    runs = [json.loads(text) for text in notebook["keras twice"].printed.splitlines()]
    assert [(calls, set(lines)) for calls, lines in runs] == [(calls, {line(notebook["keras"], 1)}) for calls in (2, 3)]


def test_profiles_and_answers_draw_themselves(notebook):
    [report], [table] = notebook["block"].shown, notebook["table"].shown
    for shown, text in ((report, "The run took"), (table, line(notebook["model"], 2))):
        page = read_html(shown["text/html"])
        assert text in shown["text/plain"] and text in page.text and "table" in page.tags


def test_the_viewer_is_whole_in_the_output_and_has_no_secret(notebook):
    [shown] = notebook["viewer"].shown
    [frame] = read_html(shown["text/html"]).attributes["iframe"]
    assert '<script id="answers"' in frame["srcdoc"] and "src" not in frame and "same-origin" not in frame["sandbox"]
    assert notebook["viewer"].key not in shown["text/html"] and "127.0.0.1" not in shown["text/html"]


def test_the_magic_records_a_cell_and_shows_the_viewer(notebook):
    viewer, value = notebook["magic again"].shown
    assert "iframe" in read_html(viewer["text/html"]).tags and value == {"text/plain": "42"}
    calls, lines, _ = values(notebook["magic's profile"])
    assert (
        calls == 4
        and {row["line"]: row["code"] for row in lines}[line(notebook["magic again"], 4)] == "time.sleep(0.2)"
    )


def test_the_magics_options(notebook):
    [report] = notebook["magic with options"].shown
    folder, steps, lines = values(notebook["named"])
    assert "iframe" not in read_html(report["text/html"]).tags and (folder, steps) == ("a folder", 1)
    assert line(notebook["magic again"], 5) in [row["line"] for row in lines]
    misused = notebook["magic misused"]
    assert (misused.status, misused.printed) == ("error", "") and "unrecognized arguments: --bogus" in misused.stderr


def test_the_magic_passes_on_errors_and_shows_what_came_before_an_interrupt(notebook):
    assert (notebook["magic raises"].status, notebook["magic raises"].shown) == ("error", [])
    [viewer] = notebook["magic interrupted"].shown
    assert "stopped by KeyboardInterrupt" in viewer["text/plain"]
