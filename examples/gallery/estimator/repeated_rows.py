"""Both items of every pair go through the encoder. The fix encodes each item once in a batch."""

import sys
import tempfile

import numpy as np
import tensorflow.compat.v1 as tf

FIXED = "--fixed" in sys.argv


def input_fn() -> tf.data.Dataset:
    return tf.data.Dataset.from_tensor_slices(np.random.randint(400, size=[70, 2, 2048]))


def encode(rows: tf.Tensor) -> tf.Tensor:
    return tf.layers.dense(tf.layers.dense(rows, 768, tf.nn.relu), 64)


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    items = tf.get_variable("items", [400, 256])
    if FIXED:
        codes = tf.gather(encode(items), tf.reshape(features, [-1]))
    else:
        codes = encode(tf.gather(items, tf.reshape(features, [-1])))  # Slow: the same items again
    return tf.estimator.EstimatorSpec(mode, loss=tf.norm(codes[:2048] - codes[2048:]))


with tempfile.TemporaryDirectory() as folder:
    tf.estimator.Estimator(model_fn, folder).evaluate(input_fn)

# Recorded with: --skip 8 --count 2
