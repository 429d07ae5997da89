"""A narrow LSTM runs dozens of tiny ops for each time step. The fix runs the sequence in one op."""

import sys
import tempfile

import tensorflow.compat.v1 as tf
from tensorflow import contrib

FIXED = "--fixed" in sys.argv


def input_fn() -> tf.data.Dataset:
    return tf.data.Dataset.from_tensors(tf.random.uniform([12, 8, 8])).repeat()


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    if FIXED:
        outputs, _ = contrib.rnn.LSTMBlockFusedCell(16)(features, dtype=tf.float32)
    else:
        cell = tf.nn.rnn_cell.LSTMCell(16)
        outputs, _ = tf.nn.dynamic_rnn(cell, features, dtype=tf.float32, time_major=True)  # Slow: unfused
    loss = tf.reduce_mean(tf.square(outputs[-1]))
    train = tf.train.GradientDescentOptimizer(0.001).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


with tempfile.TemporaryDirectory() as folder:
    tf.estimator.Estimator(model_fn, folder).train(input_fn, steps=1200)

# Recorded with: --skip 8 --count 1
