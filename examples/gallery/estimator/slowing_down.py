"""A hook goes through all the losses so far after each step. The fix keeps a running sum."""

import statistics
import sys
import tempfile
from typing import List

import tensorflow.compat.v1 as tf

FIXED = "--fixed" in sys.argv


def input_fn() -> tf.data.Dataset:
    return tf.data.Dataset.from_tensors(tf.random.uniform([256, 256])).repeat()


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    loss = tf.reduce_mean(tf.square(tf.layers.dense(features, 512, tf.nn.relu)))
    train = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train, training_hooks=[Progress(loss)])


class Progress(tf.train.SessionRunHook):  # type: ignore[misc]
    def __init__(self, loss: tf.Tensor) -> None:
        self.loss, self.total = loss, 0.0
        self.losses: List[float] = []

    def before_run(self, context: tf.train.SessionRunContext) -> tf.train.SessionRunArgs:
        return tf.train.SessionRunArgs(self.loss)

    def after_run(self, context: tf.train.SessionRunContext, values: tf.train.SessionRunValues) -> None:
        self.losses += [float(values.results)] * 64
        if FIXED:
            self.total += 64 * float(values.results)
            self.mean = self.total / len(self.losses)
        else:
            self.mean = statistics.mean(self.losses)  # Slow: longer in each step


with tempfile.TemporaryDirectory() as folder:
    tf.estimator.Estimator(model_fn, folder).train(input_fn, steps=300)

# Recorded with: --skip 8 --count 2
