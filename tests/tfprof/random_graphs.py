"""Trains a random model, and asks `stepscope.profiler` and `tf.profiler` the same random questions about it.

usage: random_graphs.py FOLDER QUESTIONS SEED...
"""

import json
import random
import sys
from pathlib import Path

import numpy as np
import stepscope
import tensorflow as tf
from random_questions import as_dict, assert_same, draw_question, everything, names_in, read_output
from tensorflow.core.profiler.tfprof_log_pb2 import ProfileProto
from tensorflow.python.client import timeline
from tfprof_answers import events, flat

METHODS = {
    "op": "profile_operations",
    "scope": "profile_name_scope",
    "graph": "profile_graph",
    "code": "profile_python",
}
WIDTH = 16


def convolution(x):
    image = tf.layers.conv2d(tf.reshape(x, [-1, 4, 4, 1]), 4, 3, padding="same")
    return tf.reshape(tf.layers.max_pooling2d(image, 2, 2), [-1, WIDTH])


def loop(x):
    weights = tf.get_variable("weights", [WIDTH, WIDTH], use_resource=True)
    return tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, tf.tanh(tf.matmul(y, weights))), (0, x))[1]


def a_function_with_a_very_long_name(x):
    left, right = tf.split(x, [6, 10], axis=1)
    return tf.concat([tf.square(right), tf.nn.softmax(left)], axis=1)


BLOCKS = [
    lambda x: tf.layers.dense(x, WIDTH, tf.nn.relu),
    lambda x: tf.layers.batch_normalization(x, training=True, name="BatchNorm"),
    lambda x: tf.cond(tf.reduce_sum(x) > 0, lambda: x * 2, lambda: x - 1),
    lambda x: x + tf.nn.embedding_lookup(tf.get_variable("table", [9, WIDTH]), tf.argmax(x[:, :9], axis=1)),
    convolution,
    loop,
    a_function_with_a_very_long_name,
]


def build(seed):
    rng = random.Random(seed)
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.float32, [rng.choice([None, None, 8]), WIDTH], name="x")
        x = tf.layers.dense(x, WIDTH)
        for i, block in enumerate(rng.sample(BLOCKS, len(BLOCKS))):
            with tf.variable_scope(rng.choice(["", "tower/", "a/b/"]) + f"block_{i}"), tf.device(f"/cpu:{i % 2}"):
                x = block(x)
        optimizer = rng.choice([tf.train.GradientDescentOptimizer, tf.train.AdagradOptimizer])(0.001)
        optimizer.minimize(tf.nn.l2_loss(x, name="loss"), name="train")
        tf.global_variables_initializer()
    return graph


def grow(graph):
    with graph.as_default():
        tf.matmul(graph.get_tensor_by_name("x:0"), tf.get_variable("late", [WIDTH, 2]), name="late_product")


def trace(graph):
    """Pairs of a step's number and a RunMetadata. Step 7 has two calls, and the batch size changes."""
    traces = []
    with tf.Session(graph=graph, config=tf.ConfigProto(device_count={"CPU": 2})) as session:
        session.run("init")
        for step, fetch, batch in ((3, "train", 8), (7, "loss", 5), (5, "train", 2), (7, "train", 8)):
            batch = graph.get_tensor_by_name("x:0").shape[0].value or batch
            traces.append((step, tf.RunMetadata()))
            session.run(fetch, {"x:0": np.ones([batch, WIDTH])}, tf.RunOptions(trace_level=3), traces[-1][1])
    return traces


def own_log():
    entries = [{"name": "loss", "types": ["mine"], "float_ops": 77}, {"name": "dense/BiasAdd", "float_ops": 5}]
    return tf.profiler.OpLogProto(log_entries=[*entries, {"name": "absent", "types": ["mine"]}])


def compare_answers(ask, question, folder):
    """`ask` takes 0 for ours or 1 for theirs, a view and options. Returns the number of rows."""
    view, output, options = question
    paths = [folder / "ours", folder / "theirs"]
    trees = [ask(side, view, {**options, "output": f"{output}:outfile={paths[side]}"}) for side in (0, 1)]
    assert trees[0] == trees[1], assert_same(*(flat(as_dict(tree)) for tree in trees), question)
    assert_same(*(read_output(path, output, options) for path in paths), question)
    return len(names_in(trees[1]))


def compare_profilers(graphs, traces, rng, count, folder):
    profilers = [stepscope.profiler.Profiler(graphs[0], own_log()), tf.profiler.Profiler(graphs[1], own_log())]
    for position, (step, run_meta) in enumerate(traces):
        for profiler, graph in zip(profilers, graphs):
            if position == 2:
                grow(graph)
            profiler.add_step(step, run_meta)

    def ask(side, view, options):
        return getattr(profilers[side], METHODS[view])(options)

    names = {view: names_in(ask(1, view, everything())) for view in METHODS}
    types = [*names["op"], *["_trainable_variables", "mine", "/job:localhost/replica:0/task:0/device:cpu:1"] * 9]
    rows = sum(compare_answers(ask, draw_question(rng, names, types, [3, 5, 7]), folder) for _ in range(count))
    advice = [profiler.advise(stepscope.profiler.ALL_ADVICE) for profiler in profilers]
    assert_same(*([as_dict(proto)] for proto in advice), "advise")
    saved = [ProfileProto.FromString(profiler.serialize_to_string()) for profiler in profilers]
    assert_same(*(saved_nodes(profile) for profile in saved), "serialize_to_string")
    return rows, names, types


def saved_nodes(profile):
    """With names and strings in place of their ids, which are arbitrary."""
    strings = dict(profile.id_to_string)
    nodes = [(list(profile.steps), profile.has_trace, profile.miss_accelerator_stream)]
    for node in sorted(profile.nodes.values(), key=lambda node: node.name):
        inputs = {position: profile.nodes[source].name for position, source in node.inputs.items()}
        slots = {profile.nodes[source].name: slot for source, slot in node.src_output_index.items()}
        frames = [
            (
                strings[frame.file_id],
                strings[frame.function_id],
                strings[frame.line_id],
                frame.lineno,
                frame.func_start_line,
            )
            for frame in node.trace.traces
        ]
        for field in ("id", "inputs", "src_output_index", "trace"):
            node.ClearField(field)
        nodes.append((inputs, slots, frames, node))
    return nodes


def compare_functions(graphs, run_meta, questions, folder):
    modules = [stepscope.profiler, tf.profiler]
    for side, (module, graph) in enumerate(zip(modules, graphs)):
        (folder / str(side)).mkdir(exist_ok=True)
        module.write_op_log(graph, str(folder / str(side)), own_log(), run_meta)
    logs = [tf.profiler.OpLogProto.FromString((folder / f"{side}/tfprof_log").read_bytes()) for side in (0, 1)]
    assert_same(*([*log.log_entries, dict(log.id_to_string)] for log in logs), "write_op_log")

    def ask(side, view, options):
        return modules[side].profile(graphs[side], run_meta, own_log(), view, options)

    for question in questions:
        compare_answers(ask, question, folder)
    assert_same(*([module.advise(graph, run_meta)] for module, graph in zip(modules, graphs)), "advise")


def compare_timelines(step_stats):
    for flags in ((True, False), (False, True)):
        found = [module.Timeline(step_stats).analyze_step_stats(*flags) for module in (stepscope.timeline, timeline)]
        assert_same(*(events(one.chrome_trace.format_to_string()) for one in found), f"Timeline {flags}")
        assert_same(*(sorted(one.allocator_maximums.items()) for one in found), "allocator_maximums")


def main(folder, count, seeds):
    rows = 0
    for seed in seeds:
        print("seed", seed, file=sys.stderr)
        rng = random.Random(seed)
        # Profiling completes a graph's shapes, so each side has graphs of its own.
        graphs = [build(seed) for _ in range(4)]
        traces = trace(graphs[0])
        found, names, types = compare_profilers(graphs[:2], traces, rng, count, folder)
        rows += found
        questions = [draw_question(rng, names, types, [0]) for _ in range(2)]
        compare_functions(graphs[2:], traces[0][1], questions, folder)
        compare_timelines(traces[0][1].step_stats)
    (folder / "compared.json").write_text(json.dumps({"rows": rows}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), [int(seed) for seed in sys.argv[3:]])
