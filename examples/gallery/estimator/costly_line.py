"""After training, Python ranks the learnt weights by comparing every pair. The fix sorts them."""

import sys
import tempfile

import numpy as np
import tensorflow.compat.v1 as tf


def input_fn() -> tf.data.Dataset:
    return tf.data.Dataset.from_tensors(tf.random.uniform([256, 784])).repeat()


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    loss = tf.reduce_mean(tf.square(tf.layers.dense(features, 512, tf.nn.relu)))
    train = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


with tempfile.TemporaryDirectory() as folder:
    estimator = tf.estimator.Estimator(model_fn, folder).train(input_fn, steps=100)
    weights = estimator.get_variable_value("dense/kernel")[:16].ravel().tolist()
if "--fixed" in sys.argv:
    ranks = list(np.searchsorted(np.sort(weights), weights))
else:
    ranks = [sum(other < one for other in weights) for one in weights]  # Slow: every pair
print(max(ranks))

# Recorded with: --skip 8 --count 2
