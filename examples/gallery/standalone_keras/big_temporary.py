"""A loss compares all pairs through every difference of coordinates. The fix expands the square into a product."""

import sys

import keras
import numpy as np
import tensorflow as tf


def loss(_: tf.Tensor, codes: tf.Tensor) -> tf.Tensor:
    if "--fixed" in sys.argv:
        lengths = tf.reduce_sum(tf.square(codes), 1)
        distances = lengths[:, None] + lengths - 2 * tf.matmul(codes, codes, transpose_b=True)
    else:
        distances = tf.reduce_sum(tf.square(codes[:, None] - codes), 2)  # Slow: 256 x 256 x 96 values
    return tf.reduce_mean(tf.exp(-distances), 1)


model = keras.Sequential([keras.layers.Dense(96, input_shape=[96])])
model.compile("sgd", loss)
x = np.random.rand(2560, 96).astype(np.float32)
model.fit(x, x, batch_size=256, epochs=4, verbose=0)

# Recorded with: --skip 8 --count 2
