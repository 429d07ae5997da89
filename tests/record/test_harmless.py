"""What the recorder looks at, it must not run, wait for, disturb or give away."""

import linecache
import os
import sys
import textwrap
import threading

import pytest
from stepscope_recorder.pipelines import python_code, stages
from stepscope_recorder.storage import source
from support.cli import PROGRAMS, STEPSCOPE, execute, run
from support.jobs import missing


@pytest.fixture
def record(tmp_path):
    def record_text(python, text):
        (tmp_path / "program.py").write_text(textwrap.dedent(text))
        done = run("record", "-o", tmp_path / "out", "--", python, "program.py", cwd=tmp_path)
        assert "stopped early" not in done.stderr
        return done

    return record_text


@pytest.mark.parametrize("note", ["  # password", ""])
def test_a_word_that_is_left_out_of_a_statement_still_masks_it(tmp_path, note):
    middle = "" if note else "    " + "size, " * 30 + "\n    password=\n"
    text = f'connect(\n    host,\n{middle}    "hunter2"){note}\n'
    (tmp_path / "a.py").write_text(text)
    code = source.code_at(str(tmp_path / "a.py"), text.count("\n"))
    assert code.startswith("connect(") and code.endswith('"***")')


def test_the_code_of_a_command_is_no_source_text(monkeypatch):
    """Python 3.13.0 to 3.13.2 keep what follows -c under this name."""
    monkeypatch.setitem(linecache.cache, "<string>", (14, None, ['use("hunter2")\n'], "<string>"))
    monkeypatch.setattr(source, "_files", {})
    assert source.code_at("<string>", 1) == ""


def test_a_script_that_is_a_pipe_is_not_read_again(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    codes = []
    reader = threading.Thread(target=lambda: codes.append(source.code_at(str(tmp_path / "pipe"), 1)), daemon=True)
    reader.start()
    reader.join(5)
    assert codes == [""]


def test_data_in_a_source_file_is_not_copied_many_times(record, tmp_path):
    (tmp_path / "data.py").write_text(f'import time\nDATA = "{"ab" * 2_000_000}"\ntime.sleep(0.3)\n')
    program = """
        import re, time
        import data
        time.sleep(0.5)
        print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read()).group(1))
    """
    assert int(record(sys.executable, program).stdout) < 100_000


class Settings(dict):
    def __getattr__(self, name):
        return self[name]


class Proxy:
    @property
    def __dict__(self):
        raise RuntimeError("nothing is bound yet")


class Reader:
    settings = Settings(size=3)

    def __init__(self):
        self.proxy = Proxy()

    @staticmethod
    def scale(value):
        return 2 * value

    def read(self, index):
        return self.scale(index)


def test_following_a_stages_python_runs_none_of_it():
    reader = Reader()
    reader.transform = lambda value: value
    reach = python_code.Reach(reader.read)
    assert {"read", "scale", "<lambda>"} <= reach.function_names and not reach.may_vary


def test_only_the_end_of_a_pipeline_that_keeps_growing_is_listed():
    last = None
    for number in range(1000):
        last = stages.Stage("ConcatenateDataset", [], last, 0, number, None, None, None, {}, ())
    assert [stage.size for stage in stages.from_source(last)] == list(range(1000 - 64, 1000))


def test_exit_can_be_sent_to_another_process(record):
    program = """
        import os, pickle
        print(os._exit.__name__, pickle.loads(pickle.dumps(os._exit)) is os._exit)
    """
    assert record(sys.executable, program).stdout == "_exit True\n"


def test_a_child_ends_though_another_thread_was_about_to_fork(record):
    program = """
        import linecache, os, posix, re, signal, threading, time
        from stepscope_recorder.sampling import run

        is_asked, may_answer = threading.Event(), threading.Event()
        linecache.getlines = lambda *_: is_asked.set() or may_answer.wait() and []
        is_asked.wait()
        waiting = threading.Thread(target=lambda: os.fork() or os._exit(0))
        waiting.start()
        time.sleep(0.2)
        child = posix.fork()
        if child == 0:
            signal.alarm(5)
            linecache.getlines = lambda *_: []
            run.start(os.environ["STEPSCOPE_RECORDING"], False)
            os._exit(0)
        may_answer.set()
        print(os.waitpid(child, 0)[1])
    """
    assert record(sys.executable, program).stdout == "0\n"


def test_a_vast_feed_is_read_no_more_than_the_program_reads_it(record, tf):
    program = """
        import resource
        import numpy as np
        import tensorflow as tf

        table = tf.placeholder(tf.float32, [None, 256])
        total = tf.reduce_sum(table[:4] + 1)
        mapped = np.memmap("table", np.float32, "w+", shape=(1 << 20, 256))
        session = tf.Session()
        for _ in range(4):
            result = session.run(total, {table: mapped})
        print(result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 < mapped.nbytes)
    """
    assert record(tf, program).stdout == "1024.0 True\n"


def test_a_call_with_no_python_around_it(record, tf):
    program = """
        import atexit
        import tensorflow as tf

        session, say = tf.Session(), tf.py_func(lambda: print("ran"), [], [])
        atexit.register(session.run, say)
        atexit.register(session.make_callable(say))
    """
    assert record(tf, program).stdout == "ran\nran\n"


def test_a_programs_own_sort_of_dataset_is_not_questioned(record, tf):
    program = """
        import tensorflow as tf
        from tensorflow.python.data.ops import dataset_ops
        from tensorflow.python.ops import gen_dataset_ops

        class OwnDataset(dataset_ops.DatasetSource):
            def __init__(self):
                self.parts = {}
                super().__init__(gen_dataset_ops.range_dataset(0, 4, 1, [tf.int64], [[]]))
                self.parts["element"] = tf.data.experimental.TensorStructure(tf.int64, [])

            @property
            def _element_structure(self):
                return self.parts["element"]

        print(tf.Session().run(tf.data.make_one_shot_iterator(OwnDataset().batch(4)).get_next()))
    """
    assert record(tf, program).stdout == "[0 1 2 3]\n"


def test_asynchronous_execution_meets_only_its_own_errors(record, tf2):
    program = """
        import os
        import tensorflow as tf

        untuned = tf.data.Options()
        untuned.autotune.enabled = False
        iterator = iter(tf.function(lambda: tf.data.Dataset.range(9).with_options(untuned))())
        take = tf.function(lambda iterator: next(iterator))
        double = tf.function(lambda x: 2 * x)
        values, beyond = tf.ones(3), tf.constant(7)
        double.get_concrete_function(values)
        tf.config.experimental.set_synchronous_execution(False)
        print([int(take(iterator)) for _ in range(5)], flush=True)
        try:
            tf.raw_ops.Gather(params=values, indices=beyond)
            double(values).numpy()
        except tf.errors.InvalidArgumentError:
            print("failed", flush=True)
        os._exit(0)
    """
    done = record(tf2, program)
    assert done.stdout == "[0, 1, 2, 3, 4]\nfailed\n" and "Exception ignored" not in done.stderr


@pytest.mark.tensorflow
@pytest.mark.parametrize("ids_before", [4, 5, 6])
@pytest.mark.long
def test_a_thread_whose_id_is_the_upper_half_of_the_heaps_address(tf, tmp_path, ids_before):
    """Without random addresses, that half is 0x5555. In one of these runs it is the sampler's id too."""
    as_root = ["--map-root-user"] if os.geteuid() else []
    own_ids = ["unshare", *as_root, "--pid", "--fork", "--mount-proc", "setarch", "-R", "sh", "-c"]
    choose_id = f"echo {0x5555 - ids_before} > /proc/sys/kernel/ns_last_pid"
    if execute(*own_ids, choose_id, status=None).returncode:
        missing("needs a namespace of process ids (unshare)")
    command = [STEPSCOPE, "record", "-o", tmp_path, "--", tf, PROGRAMS / "tiny.py", 5000]
    execute(*own_ids, f'{choose_id} && "$@"; exit $?', "sh", *command)
