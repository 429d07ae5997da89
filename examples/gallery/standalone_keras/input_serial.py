"""A dataset fetches its records one at a time. The fix fetches several at once."""

import sys
import time
from typing import Tuple

import keras
import numpy as np
import tensorflow as tf


def fetch(index: int) -> np.ndarray:
    time.sleep(0.004)  # Stands in for a request to an object store.
    return np.full(256, index / 64, np.float32)


def load(index: tf.Tensor) -> Tuple[tf.Tensor, tf.Tensor]:
    return tf.reshape(tf.py_func(fetch, [index], tf.float32), [256]), tf.ones([1])


dataset = tf.data.Dataset.range(64).repeat()
if "--fixed" in sys.argv:
    options = tf.data.Options()
    options.experimental_threading.private_threadpool_size = 16
    dataset = dataset.map(load, num_parallel_calls=16).with_options(options)
else:
    dataset = dataset.map(load)  # Slow: one record at a time
dataset = dataset.batch(8, drop_remainder=True).prefetch(2)
model = keras.Sequential([keras.layers.Dense(256, activation="relu", input_shape=[256]), keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.001), "mse")
model.fit(*dataset.make_one_shot_iterator().get_next(), steps_per_epoch=45, verbose=0)

# Recorded with: --skip 8 --count 2
