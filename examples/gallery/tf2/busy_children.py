"""A pool of workers searches for as long as training lasts, on the same cores. The fix lets the steps go first."""

import multiprocessing
import os
import sys

import tensorflow as tf

FIXED = "--fixed" in sys.argv
weights = tf.Variable(tf.ones([784, 1024]))


@tf.function  # type: ignore[untyped-decorator]
def train(rows: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(rows @ weights))
    weights.assign_sub(1e-3 * tape.gradient(loss, weights))
    return loss


def search(seed: int) -> int:
    return max(hash((seed, guess)) for guess in range(10**9))  # Slow: four of these take the cores


batch = tf.random.uniform([256, 784])
with multiprocessing.Pool(1 if FIXED else 4, os.nice, [19 if FIXED else 0]) as pool:
    pool.map_async(search, range(4), 1)
    for _ in range(100):
        train(batch)

# Recorded with: --skip 8 --every 40
