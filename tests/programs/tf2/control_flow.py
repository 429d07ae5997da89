"""Products inside branches, loops and functions. tests/record/test_recorded_shapes.py has the FLOPs of each."""

import numpy as np
import tensorflow as tf

layers = tf.keras.layers
x, w, u, v, square = (tf.random.normal(shape) for shape in ([8, 32], [32, 16], [32, 64], [64, 16], [32, 32]))
queries, projection, keys = (tf.random.normal(shape) for shape in ([2, 200, 8], [8, 16], [2, 300, 16]))
cube, matrix = tf.Variable(tf.ones([8, 128, 256])), tf.Variable(tf.ones([256, 256]))
images, kernel = tf.ones([2, 9, 7, 3]), tf.Variable(tf.ones([3, 3, 3, 4]))


@tf.function
def branch(x, first):
    return tf.cond(first, lambda: x @ w, lambda: x @ u @ v)


@tf.function
def case(x, index):
    return tf.switch_case(index, [lambda: x @ w, lambda: x @ u, lambda: x @ square])


@tf.function
def scores(queries, keys):
    return tf.einsum("bqd,bkd->bqk", queries @ projection, keys)


@tf.function
def summed():
    return tf.reduce_sum(tf.einsum("bij,jk->bik", cube, matrix))


@tf.function
def mapped(x):
    return tf.map_fn(lambda row: row[None] @ u, x)


@tf.function(input_signature=[tf.TensorSpec([None, 32])])
def inner(x):
    return x @ u


@tf.function(input_signature=[tf.TensorSpec([None, 32])])
def nested(x):
    return inner(x), inner(x[:3])


@tf.function
def alternating(x, turns):
    for turn in tf.range(turns):
        x = tf.cond(turn % 3 == 0, lambda x=x: tf.tanh(x @ square), lambda x=x: x + 1)
    return x


@tf.function
def growing(x, turns):
    total = 0.0
    for turn in tf.range(turns):
        total += tf.reduce_sum(tf.matmul(x[: turn + 1], x[: turn + 1], transpose_b=True))
    return total


@tf.function
def long_loop(x, turns):
    for _ in tf.range(turns):
        x = tf.tanh(x @ square)
    return x


def apart(x, images):
    pooled = tf.nn.max_pool2d(tf.nn.conv2d(images, kernel, 2, "VALID"), 2, 1, "SAME")
    return tf.matmul(x, x + 1, transpose_a=True), tf.einsum("ab,bc->ac", x, w), pooled


open_sizes = [tf.TensorSpec([None, None]), tf.TensorSpec([None, None, None, 3])]
if tf.__version__.startswith("2.4."):
    from tensorflow.python.eager import function

    apart = function.defun_with_attributes(apart, open_sizes, attributes={"_noinline": True})
else:
    apart = tf.function(apart, open_sizes, experimental_attributes={"_noinline": True})


@tf.function(input_signature=open_sizes)
def not_inlined(x, images):
    return apart(x, images)


for _ in range(4):
    branch(x, tf.constant(False))
    case(x, tf.constant(1))
    scores(queries, keys)
    summed()
    mapped(x)
    nested(x)
    alternating(x, tf.constant(10))
    growing(x, tf.constant(8))
    not_inlined(x, images)
for _ in range(3):
    long_loop(x, tf.constant(6000))

# The batch has as many rows as a layer has units, so that sizes alone do not tell which operand is transposed.
ids = layers.Input([5], dtype="int32")
hidden = layers.LSTM(8, return_sequences=True)(layers.Embedding(10, 6)(ids))
hidden = layers.LSTM(12, return_sequences=True)(hidden)
hidden = layers.MultiHeadAttention(2, 4, use_bias=False)(hidden, hidden)
model = tf.keras.Model(ids, layers.GRU(3)(hidden))
model.compile("sgd", "mse")
data = tf.data.Dataset.from_tensor_slices((np.ones([32, 5], "int32"), np.ones([32, 3], "float32"))).batch(8)
model.fit(data, verbose=0)
model.predict(data, verbose=0)
