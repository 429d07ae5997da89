"""A model_fn normalises its features in Python. The fix uses the TensorFlow op that does the same."""

import math
import sys
import tempfile

import numpy as np
import tensorflow.compat.v1 as tf

FIXED = "--fixed" in sys.argv


def input_fn() -> tf.data.Dataset:
    return tf.data.Dataset.from_tensors(tf.random.uniform([256, 1024])).repeat()


def normalize(rows: np.ndarray) -> np.ndarray:
    return rows / np.float32([math.sqrt(sum(value * value for value in row)) for row in rows.tolist()])[:, None]


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    if FIXED:
        rows = tf.nn.l2_normalize(features, axis=1)
    else:
        rows = tf.py_func(normalize, [features], tf.float32)  # Slow: Python inside the graph
    loss = tf.reduce_mean(tf.square(tf.layers.dense(tf.reshape(rows, features.shape), 128)))
    train = tf.train.GradientDescentOptimizer(0.001).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


with tempfile.TemporaryDirectory() as folder:
    tf.estimator.Estimator(model_fn, folder).train(input_fn, steps=70)

# Recorded with: --skip 8 --count 2
