"""As tf2/control_flow.py, in a session."""

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import function

x, first, turns = tf.placeholder(tf.float32, [None, 32]), tf.placeholder(tf.bool, []), tf.placeholder(tf.int32, [])
w, u, v, square = (tf.Variable(tf.random_normal(shape)) for shape in ([32, 16], [32, 64], [64, 16], [32, 32]))


def loop(body, start):
    return tf.while_loop(lambda turn, _: turn < turns, lambda turn, value: (turn + 1, body(turn, value)), (0, start))[1]


def every_third(turn, value):
    return tf.cond(tf.equal(turn % 3, 0), lambda: tf.tanh(value @ square), lambda: value + 1)


def longer(turn, total):
    return total + tf.reduce_sum(tf.matmul(x[: turn + 1], x[: turn + 1], transpose_b=True))


@function.Defun(tf.float32, tf.float32, noinline=True)
def multiply(left, right):
    return left @ right


fetches = {
    "branch": (tf.cond(first, lambda: x @ w, lambda: x @ u @ v), 0),
    "mapped": (tf.map_fn(lambda row: row[None] @ u, x), 0),
    "alternating": (loop(every_third, x), 10),
    "growing": (loop(longer, 0.0), 8),
    "long_loop": (loop(lambda _, value: tf.tanh(value @ square), x), 6000),
    "called": (tf.reduce_sum(multiply(x, u)) + tf.reduce_sum(multiply(x[:3], w)), 0),
}
fetches = {name: (tf.identity(tensor, name="result_of_" + name), count) for name, (tensor, count) in fetches.items()}
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for tensor, count in fetches.values():
        for _ in range(3):
            session.run(tensor, {x: np.ones([8, 32], "float32"), first: False, turns: count})
