"""Every expert is computed before tf.case picks one. The fix builds each inside its branch."""

import functools
import sys
import tempfile

import tensorflow.compat.v1 as tf

FIXED = "--fixed" in sys.argv


def input_fn() -> tf.data.Dataset:
    return tf.data.Dataset.from_tensors(tf.random.uniform([512, 512])).repeat()


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    experts = [tf.get_variable("expert{}".format(index), [512, 768], trainable=False) for index in range(4)]
    if FIXED:
        branches = [functools.partial(tf.matmul, features, expert) for expert in experts]
    else:
        branches = [functools.partial(tf.identity, tf.matmul(features, expert)) for expert in experts]
    chosen = tf.train.get_global_step() % 4
    codes = tf.case([(tf.equal(chosen, i), one) for i, one in enumerate(branches)])  # Slow: all four have run
    loss = tf.reduce_mean(tf.square(tf.layers.dense(codes, 1)))
    train = tf.train.GradientDescentOptimizer(0.001).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


with tempfile.TemporaryDirectory() as folder:
    tf.estimator.Estimator(model_fn, folder).train(input_fn, steps=80)

# Recorded with: --skip 8 --every 21
