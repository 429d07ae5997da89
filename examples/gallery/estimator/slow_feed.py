"""A hook feeds lists, which each call has to convert. The fix converts them once."""

import sys
import tempfile
from typing import Dict

import numpy as np
import tensorflow.compat.v1 as tf

ROWS = np.random.rand(1024, 784).tolist()
if "--fixed" in sys.argv:
    ROWS = np.asarray(ROWS, np.float32)


def input_fn() -> tf.Tensor:
    return tf.placeholder(tf.float32, [None, 784], name="rows")


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    loss = tf.reduce_mean(tf.square(tf.layers.dense(features, 128)))
    train = tf.train.GradientDescentOptimizer(0.001).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


def next_feed() -> Dict[str, object]:
    first = np.random.randint(768)
    return {"rows:0": ROWS[first : first + 256]}


with tempfile.TemporaryDirectory() as folder:
    estimator = tf.estimator.Estimator(model_fn, folder)
    estimator.train(input_fn, [tf.train.FeedFnHook(next_feed)], steps=140)  # Slow: a list of lists

# Recorded with: --skip 8 --count 2
