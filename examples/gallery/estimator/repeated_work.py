"""A hook runs the model again to log its loss. The fix has the step fetch that too."""

import sys
import tempfile

import tensorflow.compat.v1 as tf

FIXED = "--fixed" in sys.argv


def input_fn() -> tf.data.Dataset:
    return tf.data.Dataset.from_tensors(tf.random.uniform([512, 512])).repeat()


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    loss = tf.reduce_mean(tf.square(tf.layers.dense(features, 1024, tf.nn.relu)))
    train = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train, training_hooks=[LogLoss(loss)])


class LogLoss(tf.train.SessionRunHook):  # type: ignore[misc]
    def __init__(self, loss: tf.Tensor) -> None:
        self.loss = loss

    def before_run(self, context: tf.train.SessionRunContext) -> tf.train.SessionRunArgs:
        return tf.train.SessionRunArgs(self.loss if FIXED else [])

    def after_run(self, context: tf.train.SessionRunContext, values: tf.train.SessionRunValues) -> None:
        self.latest = values.results if FIXED else context.session.run(self.loss)  # Slow: a second forward pass


with tempfile.TemporaryDirectory() as folder:
    tf.estimator.Estimator(model_fn, folder).train(input_fn, steps=100)

# Recorded with: --skip 8 --every 40
