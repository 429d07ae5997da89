"""Steps wait for their input in the first epoch, while a cache fills."""

from typing import Tuple

import numpy as np
import tensorflow as tf

SIGNALS = np.random.RandomState(0).rand(1024, 256).astype(np.float32)


def features(signal: tf.Tensor) -> Tuple[tf.Tensor, tf.Tensor]:
    distances = tf.abs(signal[:, None] - signal)
    return tf.reduce_mean(tf.math.lgamma(distances + 1), 0), signal[:1]


dataset = tf.data.Dataset.from_tensor_slices(SIGNALS)
dataset = dataset.map(features, num_parallel_calls=tf.data.AUTOTUNE).cache()
model = tf.keras.Sequential([tf.keras.Input([256]), tf.keras.layers.Dense(4096), tf.keras.layers.Dense(1)])
model.compile("sgd", "mse")
model.fit(dataset.batch(32).prefetch(2), epochs=4, shuffle=False, verbose=0)

# Recorded with: --skip 5 --every 50
