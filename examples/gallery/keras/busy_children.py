"""A pool of workers searches for as long as training lasts, on the same cores. The fix lets the steps go first."""

import multiprocessing
import os
import sys

import numpy as np
import tensorflow as tf

FIXED = "--fixed" in sys.argv


def search(seed: int) -> int:
    return max(hash((seed, guess)) for guess in range(10**9))  # Slow: four of these take the cores


model = tf.keras.Sequential(
    [tf.keras.layers.Dense(1024, activation="relu", input_shape=[784]), tf.keras.layers.Dense(1)]
)
model.compile(tf.keras.optimizers.SGD(0.001), "mse")
x = np.random.rand(2560, 784).astype(np.float32)
with multiprocessing.Pool(1 if FIXED else 4, os.nice, [19 if FIXED else 0]) as pool:
    pool.map_async(search, range(4), 1)
    model.fit(x, x[:, :1], batch_size=256, epochs=8, verbose=0)

# Recorded with: --skip 8 --count 2
