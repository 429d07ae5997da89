"""A hook keeps every batch's activations, for the sake of their mean. The fix keeps only that number."""

import sys
import tempfile
from typing import List

import tensorflow.compat.v1 as tf

FIXED = "--fixed" in sys.argv


def input_fn() -> tf.data.Dataset:
    return tf.data.Dataset.from_tensors(tf.random.uniform([256, 512])).repeat()


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    hidden = tf.identity(tf.layers.dense(features, 1536, tf.nn.relu), name="hidden")
    loss = tf.reduce_mean(tf.square(hidden))
    train = tf.train.GradientDescentOptimizer(0.001).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


class Activations(tf.train.SessionRunHook):  # type: ignore[misc]
    def __init__(self) -> None:
        self.history: List[object] = []

    def before_run(self, _: tf.train.SessionRunContext) -> tf.train.SessionRunArgs:
        return tf.train.SessionRunArgs("hidden:0")

    def after_run(self, _: tf.train.SessionRunContext, values: tf.train.SessionRunValues) -> None:
        self.history.append(values.results.mean() if FIXED else values.results)


with tempfile.TemporaryDirectory() as folder:
    tf.estimator.Estimator(model_fn, folder).train(input_fn, steps=160, hooks=[Activations()])  # Slow: it keeps all

# Recorded with: --skip 8 --every 50
