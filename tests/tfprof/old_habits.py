"""What old scripts do. Each must give the same value, or kind of exception, with TensorFlow and the stand-ins."""

import contextlib
import copy
import gc
import json
import pickle
import sys
from types import SimpleNamespace

import numpy as np
import stepscope
import tensorflow as tf
from google.protobuf import json_format, text_format
from tensorflow.core.profiler.tfprof_log_pb2 import ProfileProto
from tensorflow.python.client import timeline
from tensorflow.python.framework import ops
from tfprof_answers import events

THEIRS = SimpleNamespace(profiler=tf.profiler, timeline=timeline, RunMetadata=tf.RunMetadata)
OURS = SimpleNamespace(
    profiler=stepscope.profiler, timeline=stepscope.timeline, RunMetadata=stepscope.profiler.RunMetadata
)
QUIET = tf.profiler.ProfileOptionBuilder().with_empty_output().build()


def outcome(call, *arguments, **keywords):
    try:
        return call(*arguments, **keywords)
    except Exception as error:
        return type(error)


def trace(micros, name="a", sizes=()):
    output = {"tensor_description": {"shape": {"dim": [{"size": size} for size in sizes]}}}
    times = {"all_start_micros": 1, "op_end_rel_micros": micros, "all_end_rel_micros": micros}
    row = {"device": "/job:localhost/replica:0/task:0/device:CPU:0"}
    return tf.RunMetadata(
        step_stats={"dev_stats": [{**row, "node_stats": [{"node_name": name, "output": [output], **times}]}]}
    )


def received(api, micros):
    return api.RunMetadata.FromString(trace(micros).SerializeToString())


def habit_options_of_other_types(api):
    tf.constant(1, name="a")
    changes = [
        *({name: None} for name in ("step", "max_depth", "select", "output", "account_type_regexes")),
        {"show_name_regexes": ".*"},
        {"show_name_regexes": "a"},
        {"show_name_regexes": {"a": 1}},
        {"select": {"micros"}, "min_micros": np.int64(2), "account_displayed_op_only": 1},
        {"min_micros": 1.5},
        {"order_by": b"micros", "output": b"none"},
    ]
    return [outcome(api.profiler.profile, run_meta=trace(5), options={**QUIET, **one}) for one in changes]


def habit_wrong_arguments(api):
    tf.constant(1, name="a")
    steps = api.profiler.Profiler()
    return [
        outcome(steps.add_step, 0, None),
        *(outcome(steps.add_step, step, trace(5)) for step in (1.5, "1", 2**64)),
        outcome(steps.add_step, 0, trace(5).step_stats),
        outcome(steps.profile_graph, tf.profiler.ProfileOptionBuilder()),
        outcome(steps.advise, "OperationChecker"),
        outcome(api.timeline.Timeline(received(api, 5)).generate_chrome_trace_format),
        outcome(api.timeline.Timeline(trace(5)).generate_chrome_trace_format),
    ]


def habit_some_checkers(api):
    tf.constant(1, name="a")
    asked = (None, {}, {"Unknown": {}}, {"OperationChecker": {}}, {b"ExpensiveOperationChecker": {}})
    return [outcome(lambda one=one: sorted(api.profiler.advise(None, trace(5), one).checkers)) for one in asked]


def habit_one_run_metadata_for_all_steps(api):
    run_meta, timelines, kept = api.RunMetadata(), [], []
    for micros in (5, 6, 7):
        run_meta.ParseFromString(trace(micros).SerializeToString())  # All that Session.run does with it.
        timelines.append(api.timeline.Timeline(run_meta.step_stats))
        kept.append(run_meta.step_stats)
    run_meta.Clear()
    drawn = [events(one.generate_chrome_trace_format()) for one in timelines]
    return drawn, [str(one) for one in kept], run_meta.ByteSize()


def habit_run_metadata_as_a_value(api):
    def merged(method, part=lambda whole: whole):
        total = received(api, 1)
        getattr(part(total), method)(part(received(api, 2)))
        return total.SerializeToString()

    def copied(how):
        first = received(api, 1)
        how(first).step_stats.dev_stats.add()
        how(first.step_stats).dev_stats.add()
        return first.SerializeToString()

    return [
        *(outcome(merged, method) for method in ("MergeFrom", "CopyFrom")),
        *(outcome(merged, method, lambda whole: whole.step_stats) for method in ("MergeFrom", "CopyFrom")),
        *(outcome(copied, how) for how in (copy.copy, copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one)))),
        outcome(lambda: api.RunMetadata(step_stats=received(api, 1).step_stats).SerializeToString()),
        received(api, 1) == received(api, 1),
        received(api, 1) != received(api, 2),
        received(api, 1).step_stats == trace(1).step_stats,
        repr(received(api, 1)),
        text_format.MessageToString(received(api, 1)),
        json_format.MessageToJson(received(api, 1).step_stats),
    ]


def habit_events_of_its_own(api):
    chrome = api.timeline.Timeline(trace(5).step_stats).analyze_step_stats().chrome_trace
    chrome.emit_pid("Input", 9)
    chrome.emit_region(1, 2, 9, 0, "Op", "load", {})
    return events(chrome.format_to_string()), events(chrome.format_to_string(pretty=True))


def habit_an_empty_timeline(api):
    return json.loads(api.timeline.Timeline(api.RunMetadata().step_stats).generate_chrome_trace_format(True, True))


def habit_a_tee_with_only_write(api):
    tf.constant(1, name="a")
    tee = SimpleNamespace(write=len)
    with contextlib.redirect_stdout(tee), contextlib.redirect_stderr(tee):
        return api.profiler.profile(run_meta=trace(5), options={**QUIET, "output": "stdout"})


def habit_a_profile_on_disk(api):
    tf.constant(1, name="a")
    steps = api.profiler.Profiler()
    steps.add_step(3, trace(5))
    steps.add_step(4, tf.RunMetadata(step_stats={}))
    steps._write_profile(b"profile")
    with open("profile", "rb") as file:
        return list(ProfileProto.FromString(file.read()).steps), steps._graph is tf.get_default_graph()


def habit_formulas_that_change_their_answer(api):
    def rows(graph, node):
        return ops.OpStats("flops", graph.get_tensor_by_name(node.input[0] + ":0").shape.as_list()[0] or 1)

    registry = ops._stats_registry._registry
    ops.RegisterStatistics("Tan", "flops")(rows)
    try:
        tf.sin(tf.tan(tf.placeholder(tf.float32, [None], name="x")))
        steps = api.profiler.Profiler()
        totals = [steps.profile_operations(QUIET).total_float_ops]
        steps.add_step(0, trace(5, "x", [8]))
        totals.append(steps.profile_operations(QUIET).total_float_ops)
        ops.RegisterStatistics("Sin", "flops")(lambda graph, node: ops.OpStats("flops", 100))
        steps.add_step(1, trace(5, "x", [8]))
        return [*totals, steps.profile_operations(QUIET).total_float_ops]
    finally:
        for key in ("Tan,flops", "Sin,flops"):
            registry.pop(key, None)


def habit_a_frozen_graph(api):
    with tf.Graph().as_default() as source:
        x = tf.placeholder(tf.float32, [1, 8, 8, 3])
        y = tf.nn.conv2d(x, np.ones([3, 3, 3, 4], np.float32), [1, 1, 1, 1], "SAME")
        tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y * y), (0, y))
    tf.import_graph_def(source.as_graph_def())
    tf.get_default_graph().finalize()
    options = {**tf.profiler.ProfileOptionBuilder.float_operation(), "output": "none", "order_by": "name"}
    return [api.profiler.profile(None, api.RunMetadata(), None, cmd, options) for cmd in ("scope", "op")]


if __name__ == "__main__":
    habits = [habit for name, habit in list(globals().items()) if name.startswith("habit_")]
    differences = []
    for habit in habits:
        with tf.Graph().as_default():
            theirs = habit(THEIRS)
        gc.collect()  # TensorFlow aborts if two of its profilers exist.
        with tf.Graph().as_default():
            ours = outcome(habit, OURS)
        if ours != theirs:
            differences.append(f"{habit.__name__}:\n  ours   {ours!r}\n  theirs {theirs!r}")
    sys.exit("\n".join(differences) or None)
