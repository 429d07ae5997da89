"""After training, Python compares every pair of losses. The fix sorts them."""

import sys

import numpy as np
import tensorflow as tf

weights = tf.Variable(tf.ones([784, 512]))


@tf.function  # type: ignore[untyped-decorator]
def train(rows: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(rows @ weights))
    weights.assign_sub(1e-3 * tape.gradient(loss, weights))
    return loss


losses = [float(train(tf.random.uniform([256, 784]))) for _ in range(100)] * 90
if "--fixed" in sys.argv:
    ranks = list(np.searchsorted(np.sort(losses), losses))
else:
    ranks = [sum(other < one for other in losses) for one in losses]  # Slow: every pair
print(max(ranks))

# Recorded with: --skip 8 --count 2
