"""Writes a large, real XSpace with TensorFlow 2: a recurrent loop of many small ops.

usage: make_xplane.py FOLDER STEPS
"""

import sys

import tensorflow as tf

WIDTH, LENGTH = 32, 400
weights = tf.Variable(tf.random.normal([WIDTH, WIDTH]))


@tf.function  # type: ignore[untyped-decorator]
def train(state: tf.Tensor) -> None:
    with tf.GradientTape() as tape:
        for _ in tf.range(LENGTH):
            state = tf.tanh(state @ weights) * tf.sigmoid(state)
        loss = tf.reduce_sum(state)
    weights.assign_sub(1e-6 * tape.gradient(loss, weights))


first = tf.ones([8, WIDTH])
train(first)
with tf.profiler.experimental.Profile(sys.argv[1]):
    for step in range(int(sys.argv[2])):
        with tf.profiler.experimental.Trace("train", step_num=step, _r=1):
            train(first)
