"""A pool of workers searches for as long as training lasts, on the same cores. The fix lets the steps go first."""

import multiprocessing
import os
import sys
import tempfile

import tensorflow.compat.v1 as tf

FIXED = "--fixed" in sys.argv


def input_fn() -> tf.data.Dataset:
    return tf.data.Dataset.from_tensors(tf.random.uniform([256, 784])).repeat()


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    loss = tf.reduce_mean(tf.square(tf.layers.dense(features, 1024, tf.nn.relu)))
    train = tf.train.GradientDescentOptimizer(0.001).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


def search(seed: int) -> int:
    return max(hash((seed, guess)) for guess in range(10**9))  # Slow: four of these take the cores


with multiprocessing.Pool(1 if FIXED else 4, os.nice, [19 if FIXED else 0]) as pool:
    pool.map_async(search, range(4), 1)
    with tempfile.TemporaryDirectory() as folder:
        tf.estimator.Estimator(model_fn, folder).train(input_fn, steps=100)

# Recorded with: --skip 8 --count 2
