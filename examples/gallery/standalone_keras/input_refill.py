"""Each epoch waits until all of its records are fetched and shuffled. The fix shuffles their numbers."""

import sys
import time
from typing import Tuple

import keras
import numpy as np
import tensorflow as tf


def fetch(index: int) -> np.ndarray:
    time.sleep(0.0015)  # Stands in for a request to an object store.
    return np.random.rand(16, 768).astype(np.float32)


def load(index: tf.Tensor) -> Tuple[tf.Tensor, tf.Tensor]:
    return tf.reshape(tf.py_func(fetch, [index], tf.float32), [16, 768]), tf.ones([16, 1])


dataset = tf.data.Dataset.range(128)
if "--fixed" in sys.argv:
    dataset = dataset.shuffle(128).map(load, num_parallel_calls=tf.data.experimental.AUTOTUNE)
else:
    dataset = dataset.map(load).shuffle(128)  # Slow: nothing comes out until the buffer is full
batches = dataset.batch(8, drop_remainder=True).prefetch(2).make_initializable_iterator()
x, y = batches.get_next()
model = keras.Sequential([keras.layers.Dense(2048, activation="relu", input_shape=[16, 768]), keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.001), "mse")
for _ in range(6):
    keras.backend.get_session().run(batches.initializer)
    model.fit(x, y, steps_per_epoch=16, verbose=0)

# Recorded with: --skip 4 --every 40
