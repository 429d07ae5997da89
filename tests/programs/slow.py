"""Trains with a sleep of 20 ms planted in the place that it is told, beside a step of a few milliseconds."""

import sys
import time

from common import np, tf

place, steps = sys.argv[1], int(sys.argv[2])
ROWS = np.ones([256, 256], np.float32)


def prepare():
    time.sleep(0.02)  # In Python.
    return ROWS


def load(_):
    time.sleep(0.02)  # In the pipeline.
    return ROWS


def spin():
    until = time.perf_counter() + 0.003
    while time.perf_counter() < until: pass  # noqa: E701  # fmt: skip


x = tf.placeholder_with_default(ROWS, [256, 256])
if place in ("input", "prefetch"):
    rows = tf.data.Dataset.range(10**6)
    rows = rows.map(lambda i: tf.reshape(tf.py_func(load, [i], tf.float32), [256, 256]))
    x = tf.data.make_one_shot_iterator(rows.prefetch(1) if place == "prefetch" else rows).get_next()
train = tf.train.AdamOptimizer().minimize(tf.reduce_mean(tf.layers.dense(tf.layers.dense(x, 512, tf.nn.relu), 256)))
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(steps):
        if place == "spin":
            spin()
        session.run(
            train, {x: prepare() if place == "python" else ROWS.tolist()} if place in ("python", "list") else {}
        )
print(steps)
