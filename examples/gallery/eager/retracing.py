"""A Python number that changes makes a new graph in each call. The fix passes a tensor."""

import sys

import tensorflow as tf

tf.enable_eager_execution()
weights = tf.Variable(tf.random.normal([784, 512]))
batch = tf.random.normal([256, 784])


@tf.function  # type: ignore[untyped-decorator]
def train(rate: float) -> None:
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(batch @ weights))
    weights.assign_sub(rate * tape.gradient(loss, weights))


for step in range(60):
    rate = 0.01 * 0.99**step
    train(tf.constant(rate) if "--fixed" in sys.argv else rate)  # Slow: a graph for each rate

# Recorded with: --skip 8 --count 1
