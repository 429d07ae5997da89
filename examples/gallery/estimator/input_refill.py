"""Each epoch waits until all of its records are fetched and shuffled. The fix shuffles their numbers."""

import sys
import tempfile
import time

import numpy as np
import tensorflow.compat.v1 as tf

FIXED = "--fixed" in sys.argv


def fetch(index: int) -> np.ndarray:
    time.sleep(0.0015)  # Stands in for a request to an object store.
    return np.random.rand(16, 768).astype(np.float32)


def load(index: tf.Tensor) -> tf.Tensor:
    return tf.reshape(tf.py_func(fetch, [index], tf.float32), [16, 768])


def input_fn() -> tf.data.Dataset:
    dataset = tf.data.Dataset.range(128)
    if FIXED:
        dataset = dataset.shuffle(128).map(load, num_parallel_calls=tf.data.experimental.AUTOTUNE)
    else:
        dataset = dataset.map(load).shuffle(128)  # Slow: nothing comes out until the buffer is full
    return dataset.batch(8).repeat().prefetch(2)


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    loss = tf.reduce_mean(tf.square(tf.layers.dense(features, 2048, tf.nn.relu)))
    train = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


with tempfile.TemporaryDirectory() as folder:
    tf.estimator.Estimator(model_fn, folder).train(input_fn, steps=96)

# Recorded with: --skip 4 --every 40
