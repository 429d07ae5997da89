"""A model_fn makes nodes for each row of a tensor. The fix has one op for all the rows."""

import sys
import tempfile

import tensorflow.compat.v1 as tf

FIXED = "--fixed" in sys.argv


def input_fn() -> tf.data.Dataset:
    return tf.data.Dataset.from_tensors(tf.random.uniform([240, 32, 64])).repeat()


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    weights = tf.get_variable("weights", [64, 64])
    if FIXED:
        results = tf.tanh(tf.reshape(features, [-1, 64]) @ weights)
    else:
        results = [tf.tanh(row @ weights) for row in tf.unstack(features)]  # Slow: new nodes for each row
    loss = tf.reduce_mean(results)
    train = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


with tempfile.TemporaryDirectory() as folder:
    tf.estimator.Estimator(model_fn, folder).train(input_fn, steps=8)

# Recorded with: --skip 3 --count 1
