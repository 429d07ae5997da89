"""Faults whose line is easily mistaken."""

import sys

import numpy as np
import tensorflow as tf

fault = sys.argv[1]
config = tf.ConfigProto(inter_op_parallelism_threads=2, intra_op_parallelism_threads=1)


def train(name):
    with tf.variable_scope(name):
        images = tf.random_uniform([8, 24, 24, 8])
        loss = tf.losses.mean_squared_error(
            images, tf.layers.conv2d(tf.layers.conv2d(images, 48, 1), 8, 3, padding="same")
        )
        return tf.train.MomentumOptimizer(0.01, 0.9).minimize(loss)


if fault == "order":
    with tf.control_dependencies([train("first")]):
        step = train("second")
else:
    table = tf.get_variable("table", [40000 if fault == "decay" else 200, 64])
    loss = tf.reduce_sum(tf.tanh(tf.nn.embedding_lookup(table, tf.random_uniform([64], 0, 200, tf.int32))))
    loss += 1e-4 * tf.nn.l2_loss(table)
    step = tf.train.MomentumOptimizer(1e-3, 0.9).minimize(loss)

blocks = [np.ones(100000)] * 100
with tf.Session(config=config) as session:
    session.run(tf.global_variables_initializer())
    for _ in range(40):
        if fault == "numpy":
            np.concatenate(blocks)
        session.run(step)
