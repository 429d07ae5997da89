"""A dataset that Keras reads as tensors computes the same features in every epoch. The fix keeps them."""

import sys
from typing import Tuple

import keras
import numpy as np
import tensorflow as tf


def features(signal: tf.Tensor) -> Tuple[tf.Tensor, tf.Tensor]:
    return tf.reduce_mean(tf.math.lgamma(tf.abs(signal[:, None] - signal) + 1), 0), signal[:1]


dataset = tf.data.Dataset.from_tensor_slices(np.random.rand(256, 256).astype(np.float32))
dataset = dataset.map(features, num_parallel_calls=2)  # Slow: the same in every epoch
if "--fixed" in sys.argv:
    dataset = dataset.cache()
x, y = dataset.batch(16, drop_remainder=True).repeat().prefetch(2).make_one_shot_iterator().get_next()
model = keras.Sequential([keras.layers.Dense(256, activation="relu", input_shape=[256]), keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.001), "mse")
model.fit(x, y, epochs=8, steps_per_epoch=16, verbose=0)

# Recorded with: --skip 8 --every 50
