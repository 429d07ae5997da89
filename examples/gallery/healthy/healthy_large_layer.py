"""One large layer takes nearly all the time, and there is nothing to fix."""

import common
import numpy as np
import tensorflow.compat.v1 as tf


def main() -> None:
    options = common.start(__doc__, steps=40, has_fix=False)
    inputs = tf.placeholder(tf.float32, [256, 1024], name="inputs")
    hidden = tf.layers.dense(inputs, 2048, tf.nn.relu, name="hidden")
    train = tf.train.AdamOptimizer(0.001).minimize(tf.reduce_mean(tf.square(tf.layers.dense(hidden, 1))))

    feed = {inputs: np.random.rand(256, 1024).astype(np.float32)}
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(options.steps):
            session.run(train, feed)


if __name__ == "__main__":
    main()

# Recorded with: --skip 8 --every 14
