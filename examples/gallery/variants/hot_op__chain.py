"""Attention with no softmax forms a table of all pairs. The fix multiplies from the other end."""

import common
import numpy as np
import tensorflow.compat.v1 as tf


def main() -> None:
    options = common.start(__doc__, steps=60)
    points = tf.placeholder(tf.float32, [1800, 32], name="points")
    queries, keys, values = (tf.layers.dense(points, 32) for _ in range(3))
    if options.fixed:
        mixed = queries @ (tf.transpose(keys) @ values)
    else:
        mixed = queries @ tf.transpose(keys) @ values  # Slow: 1800 by 1800, for a result of 32 columns
    train = tf.train.GradientDescentOptimizer(1e-9).minimize(tf.reduce_mean(tf.square(mixed - points)))

    feed = {points: np.random.rand(1800, 32).astype(np.float32)}
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(options.steps):
            session.run(train, feed)


if __name__ == "__main__":
    main()

# Recorded with: --skip 8 --every 25
