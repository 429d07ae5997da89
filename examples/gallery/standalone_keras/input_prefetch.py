"""Each step waits for its batch to come from slow storage. The fix reads the next batch during the step."""

import sys
import time
from typing import Iterator, Tuple

import keras
import numpy as np
import tensorflow as tf


def read_batches() -> Iterator[Tuple[np.ndarray, np.ndarray]]:
    batch = np.random.rand(512, 768).astype(np.float32)
    while True:
        time.sleep(0.018)  # Stands in for a network file system.
        yield batch, batch[:, :1]


dataset = tf.data.Dataset.from_generator(read_batches, (tf.float32, tf.float32), ([512, 768], [512, 1]))
dataset = dataset.take(1000)  # Slow: nothing is read ahead
if "--fixed" in sys.argv:
    dataset = dataset.prefetch(2)
model = keras.Sequential([keras.layers.Dense(1024, activation="relu", input_shape=[768]), keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.001), "mse")
model.fit(*dataset.make_one_shot_iterator().get_next(), steps_per_epoch=60, verbose=0)

# Recorded with: --skip 8 --count 2
