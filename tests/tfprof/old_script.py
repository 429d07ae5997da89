"""A script as they were written for tf.profiler and timeline. The test changes its imports, and nothing else.

usage: old_script.py FOLDER. Every run profiles the traces that the first one saved, so that answers can be compared.
"""

import os
import sys

import numpy as np
import tensorflow as tf
from tensorflow import RunMetadata, profiler
from tensorflow.python.client import timeline

saved = sys.argv[1]
x = tf.placeholder(tf.float32, [None, 32], name="x")
loss = tf.reduce_mean(tf.layers.dense(tf.layers.dense(x, 64, tf.nn.relu), 10) ** 2)
train = tf.train.AdamOptimizer().minimize(loss)
builder = profiler.ProfileOptionBuilder

print("RESULT parameters", profiler.profile().total_parameters, flush=True)
print("RESULT flops before", profiler.profile(options=builder.float_operation()).total_float_ops, flush=True)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    steps = profiler.Profiler(session.graph)
    writer = tf.summary.FileWriter("logs")
    for step in range(3):
        run_meta = RunMetadata()
        options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE)
        session.run(train, {x: np.ones([16, 32])}, options=options, run_metadata=run_meta)
        writer.add_run_metadata(run_meta, "step%d" % step)
        print("RESULT traced", len(run_meta.step_stats.dev_stats) > 0, flush=True)
        path = os.path.join(saved, "step_%d.pb" % step)
        if not os.path.exists(path):
            with open(path, "wb") as file:
                file.write(run_meta.SerializeToString())
        with open(path, "rb") as file:
            run_meta.ParseFromString(file.read())
        steps.add_step(step, run_meta)

by_time = builder(builder.time_and_memory()).with_step(2).order_by("micros")
print("RESULT slowest", steps.profile_operations(by_time.build()).children[0].name, flush=True)
print("RESULT micros", steps.profile_python(options=by_time.with_empty_output().build()).total_exec_micros, flush=True)
steps.profile_name_scope(by_time.with_file_output("scope.txt").build())
steps.profile_graph(by_time.with_timeline_output("graph.json").build())
print("RESULT no such step", steps.profile_graph(by_time.with_step(9).build()).ByteSize(), flush=True)
flops = profiler.profile(tf.get_default_graph(), run_meta=run_meta, cmd="op", options=builder.float_operation())
print("RESULT flops after", flops.total_float_ops, flush=True)
print(
    "RESULT advice",
    profiler.advise(session.graph, run_meta).checkers["ExpensiveOperationChecker"].reports[:2],
    flush=True,
)
profiler.write_op_log(session.graph, ".", run_meta=run_meta)
with open("profile", "wb") as file:
    file.write(steps.serialize_to_string())
with open("timeline.json", "w") as file:
    file.write(timeline.Timeline(run_meta.step_stats).generate_chrome_trace_format(show_memory=True))
