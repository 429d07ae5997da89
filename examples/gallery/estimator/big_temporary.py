"""Distances to centres come from every difference of coordinates. The fix expands the square into a product."""

import sys
import tempfile

import tensorflow.compat.v1 as tf

FIXED = "--fixed" in sys.argv


def input_fn() -> tf.data.Dataset:
    return tf.data.Dataset.from_tensors(tf.random.uniform([256, 128])).repeat()


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    centres = tf.get_variable("centres", [192, 128])
    if FIXED:
        lengths = tf.reduce_sum(tf.square(features), 1, keepdims=True) + tf.reduce_sum(tf.square(centres), 1)
        distances = lengths - 2 * tf.matmul(features, centres, transpose_b=True)
    else:
        distances = tf.reduce_sum(tf.square(features[:, None] - centres), 2)  # Slow: 256 x 192 x 128 values
    loss = tf.reduce_mean(tf.reduce_min(distances, 1))
    train = tf.train.GradientDescentOptimizer(0.001).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


with tempfile.TemporaryDirectory() as folder:
    tf.estimator.Estimator(model_fn, folder).train(input_fn, steps=40)

# Recorded with: --skip 8 --count 2
