"""A model_fn computes its loss example by example. The fix takes the whole batch at once."""

import sys
import tempfile

import tensorflow.compat.v1 as tf

FIXED = "--fixed" in sys.argv


def input_fn() -> tf.data.Dataset:
    return tf.data.Dataset.from_tensors(tf.random.uniform([32, 32])).repeat()


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    errors = tf.layers.dense(features, 8) - 1
    if FIXED:
        losses = tf.log1p(tf.norm(errors, axis=1))
    else:
        losses = tf.map_fn(lambda row: tf.log1p(tf.norm(row)), errors)  # Slow: ops for every example
    loss = tf.reduce_mean(losses)
    train = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


with tempfile.TemporaryDirectory() as folder:
    tf.estimator.Estimator(model_fn, folder).train(input_fn, steps=600)

# Recorded with: --skip 8 --count 1
