"""Every sample is rendered before a filter drops nine in ten. The fix filters first."""

import sys
from typing import Tuple

import tensorflow as tf

FIXED = "--fixed" in sys.argv
weights = tf.Variable(tf.ones([256, 16384]))


@tf.function  # type: ignore[untyped-decorator]
def train(rows: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(rows @ weights))
    weights.assign_sub(1e-3 * tape.gradient(loss, weights))
    return loss


def render(index: tf.Tensor) -> Tuple[tf.Tensor, tf.Tensor]:
    noise = tf.random.normal([256, 256])
    return tf.reduce_mean(tf.math.lgamma(tf.abs(noise) + 1), 0), index


dataset = tf.data.Dataset.range(1600)
if FIXED:
    dataset = dataset.filter(lambda index: index % 10 == 0).map(render, num_parallel_calls=tf.data.AUTOTUNE)
else:
    dataset = dataset.map(render, num_parallel_calls=tf.data.AUTOTUNE)
    dataset = dataset.filter(lambda row, index: index % 10 == 0)  # Slow: after the work
for batch, _ in dataset.batch(4, drop_remainder=True).prefetch(2):
    train(batch)

# Recorded with: --skip 8 --every 14
