"""An input_fn computes the same features again in every epoch. The fix keeps them."""

import sys
import tempfile

import numpy as np
import tensorflow.compat.v1 as tf

FIXED = "--fixed" in sys.argv


def describe(signal: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.lgamma(tf.abs(signal[:, None] - signal) + 1), 0)


def input_fn() -> tf.data.Dataset:
    dataset = tf.data.Dataset.from_tensor_slices(np.random.rand(256, 256).astype(np.float32))
    dataset = dataset.map(describe, num_parallel_calls=2)  # Slow: the same in every epoch
    if FIXED:
        dataset = dataset.cache()
    return dataset.shuffle(16).batch(16).repeat().prefetch(2)


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    loss = tf.reduce_mean(tf.square(tf.layers.dense(features, 256, tf.nn.relu)))
    train = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


with tempfile.TemporaryDirectory() as folder:
    tf.estimator.Estimator(model_fn, folder).train(input_fn, steps=128)

# Recorded with: --skip 8 --every 50
