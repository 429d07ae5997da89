"""Saves graphs with no shapes in them, and what TensorFlow found when it ran them: saved_graphs.py FOLDER."""

import json
import os
import sys

import numpy as np
import tensorflow.compat.v1 as tf

IS_2 = tf.__version__.startswith("2")
tf.disable_eager_execution()
tf.logging.set_verbosity(tf.logging.ERROR)
BATCH = 4
AS_WRITTEN = tf.ConfigProto()
AS_WRITTEN.graph_options.rewrite_options.disable_meta_optimizer = True
AS_WRITTEN.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0


def save(name, graph):
    definition = graph.as_graph_def()
    for node in [*definition.node, *(node for function in definition.library.function for node in function.node_def)]:
        node.attr.pop("_output_shapes", None)
    with open(os.path.join(sys.argv[1], name + ".pb"), "wb") as file:
        file.write(definition.SerializeToString())


def shape_cases(x, m, ids):
    """Of images [4,12,10,6], sequences [4,7,6] and numbers [4,7]. The graph leaves the batch open."""
    w, nn, image, raw = tf.ones, tf.nn, tf.image, tf.raw_ops
    n, size, row = tf.shape(x)[0], tf.shape(x)[1:3], m[:, 0]
    loose = tf.reshape(x, tf.concat([[-1], size * n // n, [6]], 0))  # Python no longer knows its height and width.
    boxes, crops = tf.tile([[0.0, 0, 1, 1]], [n + 1, 1]), tf.zeros([n + 1], tf.int32)
    volume, squares = tf.expand_dims(x, -1), tf.matmul(m, m, transpose_a=True) + tf.eye(6)
    quantized = tf.quantization.quantize(x, 0, 1, tf.quint8)
    yield "conv_valid", nn.conv2d(x, w([3, 2, 6, 5]), [1, 2, 3, 1], "VALID")
    yield "conv_explicit", nn.conv2d(x, w([3, 3, 6, 5]), [1, 2, 1, 1], [[0, 0], [1, 2], [3, 0], [0, 0]])
    yield "conv1d", nn.conv1d(m, w([3, 6, 5]), 2, "SAME")
    yield "conv3d", nn.conv3d(volume, w([2, 3, 2, 1, 3]), [1, 1, 2, 1, 1], "VALID")
    yield "atrous", nn.atrous_conv2d(x, w([3, 3, 6, 5]), 2, "VALID")
    yield "atrous_loose", nn.convolution(loose, w([3, 3, 6, 5]), "SAME", dilation_rate=[3, 2])
    yield "separable", nn.separable_conv2d(x, w([3, 3, 6, 2]), w([1, 1, 12, 5]), [1, 2, 2, 1], "SAME")
    yield "transposed", nn.conv2d_transpose(x, w([3, 3, 5, 6]), tf.stack([n, 24, 20, 5]), [1, 2, 2, 1])
    yield "dilation", nn.dilation2d(x, w([3, 3, 6]), [1, 1, 1, 1], [1, 2, 2, 1], "VALID")
    yield "pool", nn.avg_pool(nn.max_pool(x, [1, 2, 3, 1], [1, 2, 1, 1], "VALID"), [1, 2, 2, 1], [1, 2, 2, 1], "SAME")
    yield "pool3d", nn.max_pool3d(volume, [1, 2, 2, 2, 1], [1, 2, 2, 2, 1], "VALID")
    yield "pool_v2", raw.MaxPoolV2(input=x, ksize=[1, 3, 3, 1], strides=[1, 2, 2, 1], padding="VALID")
    yield "argmax_pool", nn.max_pool_with_argmax(x, [1, 2, 2, 1], [1, 2, 2, 1], "SAME")[1]
    yield "patches", image.extract_image_patches(x, [1, 3, 2, 1], [1, 2, 2, 1], [1, 1, 2, 1], "VALID")
    yield "norm_mean", nn.fused_batch_norm(x, w([6]), w([6]))[1]
    yield "lrn", nn.lrn(nn.bias_add(tf.fake_quant_with_min_max_vars(x, 0.0, 1.0), w([6])))
    yield "quantized", tf.quantization.dequantize(*quantized)
    yield "resize", image.resize_bilinear(x, size * 2)
    yield "resize_scaled", image.resize_nearest_neighbor(x, tf.to_int32(tf.round(tf.to_float(size) * 0.7)))
    yield "resize_padded", image.resize_image_with_crop_or_pad(loose, 8, 14)
    yield "crop_and_resize", image.crop_and_resize(x, boxes, crops, [3, 5])
    yield (
        "suppression",
        raw.NonMaxSuppressionV4(
            boxes=boxes,
            scores=boxes[:, 0],
            max_output_size=3,
            iou_threshold=0.5,
            score_threshold=0,
            pad_to_max_output_size=True,
        )[0],
    )
    yield "to_depth", tf.space_to_depth(x, 2)
    yield "to_space", tf.depth_to_space(x[..., :4], 2)
    yield "to_batch", tf.space_to_batch(x, [[1, 1], [0, 2]], 2)
    yield "slices", x[1:, ::-2, None, -7:8:3, 2]
    yield "ellipsis", x[None, ..., n - 2 :]
    yield "slice", tf.slice(x, [1, n, 0, 2], [-1, -1, 3, 2])
    yield "split", tf.split(x, 3, -1)[2]
    yield "split_v", tf.split(x, [3, -1, 2], 1)[1]
    yield "unstack", tf.stack(tf.unstack(m, axis=1)[2:], -1)
    yield "concat", tf.concat([x, x[:, :3]], -3)
    yield "squeeze", tf.squeeze(x[:, :1, :, :1], [-1])
    yield "transpose", tf.transpose(tf.reverse(loose, [1]))
    yield "tile", tf.tile(m, [1, n, 2])
    yield "pad", tf.pad(tf.pad(x, [[0, 0], [1, n], [2, 0], [0, 1]]), [[0, 0], [1, 1], [0, 0], [2, 2]], "REFLECT")
    yield "flatten", tf.reshape(loose, [-1, tf.reduce_prod(tf.shape(loose)[1:])])
    yield "by_size", tf.zeros([tf.size(x) // 60 % 7, tf.rank(x), tf.maximum(n, 9)])
    yield "gather", tf.gather(x, ids[:2, :3], axis=2)
    yield "gather_nd", tf.gather_nd(x, tf.stack([ids, ids], -1))
    yield "embedding", nn.embedding_lookup([w([3, 5]), w([3, 5])], ids)
    yield "one_hot", tf.one_hot(ids, n + 1, axis=1)
    yield "top_k", nn.top_k(m, n - 1)[1]
    yield (
        "reductions",
        tf.reduce_max(tf.reduce_mean(x, [1, -1], keepdims=True), 2) + tf.to_float(tf.argmax(m, 1))[:, None],
    )
    yield "segments", tf.unsorted_segment_sum(m, ids, n + 1)
    yield "scatter", tf.scatter_nd(ids[:, :1], row, tf.stack([n * 2, 6]))
    yield "select", tf.where(row[:, 0] > 0, m, tf.zeros_like(m))
    yield "broadcast", tf.broadcast_to(row[:, None], tf.broadcast_dynamic_shape(tf.shape(m), [2, 1, 1, 1]))
    yield "mask", tf.sequence_mask(ids[:, 0], n + 5)
    yield "range", tf.range(3, n * 5, 2)[:, None] * tf.to_int32(tf.linspace(0.0, 1.0, n + 2))
    yield "meshgrid", tf.meshgrid(tf.range(n), tf.range(size[0]))[0]
    yield "tensordot", tf.tensordot(loose, w([6, 10, 3]), [[3, 2], [0, 1]])
    yield "einsum", tf.einsum("bij,bkj->bki", m, x[:, 0])
    yield "matrices", tf.matrix_diag(tf.matrix_diag_part(tf.matrix_band_part(squares, 0, -1)))
    yield "solve", tf.matrix_solve(squares, tf.transpose(m, [0, 2, 1]))
    yield "eye", tf.eye(n, batch_shape=[2])
    yield "dropout", nn.dropout(x, rate=0.5) + tf.random_normal(tf.shape(x))
    yield "losses", nn.sparse_softmax_cross_entropy_with_logits(labels=ids, logits=m)
    yield "dense_losses", nn.softmax_cross_entropy_with_logits_v2(m, m)
    yield "spectrum", tf.abs(tf.signal.stft(tf.reshape(x, [n, -1]), 32, 20))
    yield "spectrogram", raw.AudioSpectrogram(input=tf.reshape(x, [-1, 1]), window_size=40, stride=100)
    yield "samples", tf.multinomial(row, 3)
    yield "sparse", tf.sparse_tensor_dense_matmul(tf.SparseTensor([[0, 0]], [1.0], [5, 4]), row)
    yield "branch", tf.cond(row[0, 0] > 0, lambda: x[:, :5], lambda: x[:, 7:])
    yield "mapped", tf.map_fn(lambda one: one[2:, ::2], x)
    yield "scanned", tf.scan(lambda total, one: total + one, tf.transpose(m, [1, 0, 2]))


def shapes():
    """A sum along an axis takes n - n/size operations, so those along all axes tell the shape."""
    x, m = tf.placeholder(tf.float32, [None, 12, 10, 6]), tf.placeholder(tf.float32, [None, 7, 6])
    ids = tf.placeholder(tf.int32, [None, 7])
    cases = dict(shape_cases(x, m, ids))
    for name in (
        "atrous",
        "separable",
        "transposed",
        "pool",
        "resize",
        "slices",
        "concat",
        "tile",
        "pad",
        "reductions",
    ):
        cases[name + "_gradient"] = tf.gradients(tf.square(cases[name]), m if name == "tile" else x)[0]
    with tf.Session(config=AS_WRITTEN) as session:
        feeds = {port: np.ones([BATCH, *port.shape.as_list()[1:]]) for port in (x, m, ids)}
        values = session.run(cases, feeds)
    for name, value in values.items():
        for axis in range(value.ndim):
            tf.reduce_sum(tf.cast(cases[name], tf.float32), axis, name=f"sum_of_{name}_{axis}")
    save("shapes", tf.get_default_graph())
    return {name: list(value.shape) for name, value in values.items()}


def flow_cases(x, w):
    """Of sequences [4,7,6] and a weight [6,6]. Each function gives what its graph computes."""
    row = x[:, 0]

    def loop(turns, body, first, **options):
        return tf.while_loop(lambda i, _: i < turns, lambda i, value: (i + 1, body(i, value)), (0, first), **options)[1]

    def turn(_, value):
        return tf.tanh(tf.matmul(value, w))

    def train(result):
        return tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(result))

    def nested():
        return loop(3, lambda _, value: loop(5, turn, value), row)

    def mapped():
        return tf.map_fn(lambda one: tf.matmul(one, w), x)

    def recurrent():
        return tf.scan(lambda state, one: turn(0, state + one), tf.transpose(x, [1, 0, 2]), row)

    def growing():
        free = (tf.TensorShape([]), tf.TensorShape([None, 6]))
        return loop(4, lambda i, value: tf.concat([turn(i, value), row], 0), row, shape_invariants=free)

    def written():
        array = tf.TensorArray(tf.float32, 0, dynamic_size=True)
        return turn(0, tf.reshape(loop(50, lambda i, array: array.write(i, turn(i, row)), array).stack(), [-1, 6]))

    def branch():
        return tf.cond(row[0, 0] > 0, lambda: turn(0, turn(0, row)), lambda: turn(0, row))

    yield "plain", lambda: loop(9, turn, row)
    yield "long", lambda: turn(0, loop(300, turn, row))
    yield "never", lambda: turn(0, loop(0, turn, row))
    yield "by_shape", lambda: loop(tf.shape(x)[0] * 2, turn, row)
    yield "limited", lambda: loop(100, turn, row, maximum_iterations=60)
    yield "doubling", lambda: tf.while_loop(lambda i, _: i <= 64, lambda i, y: (i * 2, turn(i, y)), (1, row))[1]
    yield "down", lambda: tf.while_loop(lambda i, _: i >= 3, lambda i, y: (i - 4, turn(i, y)), (400, row))[1]
    yield "nested", nested
    yield "triangle", lambda: loop(6, lambda i, value: loop(i, turn, value), row)
    yield "late", lambda: loop(70, lambda i, y: tf.cond(i < 50, lambda: y, lambda: turn(i, y)), row)
    yield "growing", growing
    yield "written", written
    yield "mapped", mapped
    yield "recurrent", recurrent
    yield "branch", branch
    yield "branch_in_loop", lambda: loop(3, lambda i, y: tf.cond(y[0, 0] > 0, lambda: turn(i, y), lambda: y), row)
    yield "loop_in_branch", lambda: tf.cond(row[0, 0] > 0, lambda: loop(3, turn, row), lambda: turn(0, row))
    yield "decided", lambda: tf.cond(tf.shape(x)[0] > 9, lambda: loop(3, turn, row), lambda: turn(0, row))
    yield "trained", lambda: train(loop(40, turn, row))
    for name, build in {"nested": nested, "mapped": mapped, "recurrent": recurrent, "branch": branch}.items():
        yield "trained_" + name, lambda build=build: train(build())
    if not IS_2:
        cell = tf.nn.rnn_cell.LSTMCell
        yield "dynamic_rnn", lambda: tf.nn.bidirectional_dynamic_rnn(cell(5), cell(3), x, dtype=tf.float32)[0]
        yield "trained_rnn", lambda: train(tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(5), x, dtype=tf.float32)[0])


def products_that_run(index):
    """Every product here is a MatMul. The trace gives the number of times that each ran."""
    x = tf.placeholder(tf.float32, [None, 7, 6])
    name, build = list(flow_cases(x, tf.Variable(tf.ones([6, 6]), name="w")))[index]
    result = build()
    save(name, tf.get_default_graph())
    trace = tf.RunMetadata()
    with tf.Session(config=AS_WRITTEN) as session:
        session.run(tf.global_variables_initializer())
        options = tf.RunOptions(trace_level=tf.RunOptions.SOFTWARE_TRACE)
        session.run(result, {x: np.ones([BATCH, 7, 6])}, options, trace)
    records = [record for row in trace.step_stats.dev_stats if "/job:" in row.device for record in row.node_stats]
    return name, sum(" = MatMul(" in record.timeline_label for record in records)


with tf.Graph().as_default():
    found = {"shapes": shapes(), "runs": {}}
    count = len(list(flow_cases(tf.ones([1, 7, 6]), None)))
for number in range(count):
    with tf.Graph().as_default():
        case, runs = products_that_run(number)
        found["runs"][case] = runs
print(json.dumps(found))
