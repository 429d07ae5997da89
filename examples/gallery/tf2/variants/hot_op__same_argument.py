"""The catalogue is encoded again for each query. The fix encodes it once."""

import sys

import numpy as np
import tensorflow as tf

FIXED = "--fixed" in sys.argv
first_layer, second_layer = tf.Variable(tf.random.normal([256, 768])), tf.Variable(tf.random.normal([768, 64]))


def encode(rows: tf.Tensor) -> tf.Tensor:
    return tf.nn.relu(rows @ first_layer) @ second_layer


@tf.function  # type: ignore[untyped-decorator]
def nearest(query: tf.Tensor, catalogue: tf.Tensor) -> tf.Tensor:
    return tf.argmin(tf.norm(encode(query) - (catalogue if FIXED else encode(catalogue)), axis=1))


items = tf.random.uniform([4096, 256])
items = encode(items) if FIXED else items
for _ in range(200):
    nearest(np.float32(np.random.rand(1, 256)), items)  # Slow: the same items again

# Recorded with: --skip 8 --every 40
