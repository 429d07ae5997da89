"""A Python loop builds a product for each row of the batch. The fix multiplies all rows at once."""

import common
import numpy as np
import tensorflow.compat.v1 as tf


def main() -> None:
    options = common.start(__doc__, steps=150)
    inputs = tf.placeholder(tf.float32, [96, 512], name="inputs")
    weights = tf.get_variable("weights", [512, 1024])
    if options.fixed:
        scores = tf.matmul(inputs, weights)
    else:
        scores = tf.concat([tf.matmul(row, weights) for row in tf.split(inputs, 96)], 0)  # Slow: 96 products
    best = tf.reduce_max(scores, axis=1)

    feed = {inputs: np.random.rand(96, 512).astype(np.float32)}
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(options.steps):
            session.run(best, feed)


if __name__ == "__main__":
    main()

# Recorded with: --skip 8 --every 60
