"""Reads the same slow input in each epoch. Its results differ by about 1% from run to run, whatever the seeds."""

import os
import time

import numpy as np
import tensorflow.compat.v1 as tf


def read(index):
    time.sleep(0.005)
    return np.float32(index)


dataset = tf.data.Dataset.range(16).map(lambda index: tf.reshape(tf.py_func(read, [index], tf.float32), []))
rows = tf.data.make_one_shot_iterator(dataset.batch(8).repeat().prefetch(1)).get_next()
weight = tf.Variable(1 + 1e-4 * np.frombuffer(os.urandom(64), np.uint8).astype(np.float32))
train = tf.train.GradientDescentOptimizer(1e-3).minimize(tf.reduce_mean(tf.square(weight * rows[:, None])))
with tf.Session() as session:
    session.run(weight.initializer)
    for _ in range(30):
        session.run(train)
