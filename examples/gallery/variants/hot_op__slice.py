"""Logits are computed for every position, and only the last is used. The fix slices first."""

import common
import numpy as np
import tensorflow.compat.v1 as tf


def main() -> None:
    options = common.start(__doc__)
    states = tf.placeholder(tf.float32, [32, 40, 256], name="states")
    if options.fixed:
        last = tf.layers.dense(states[:, -1], 2000)
    else:
        logits = tf.layers.dense(states, 2000)  # Slow: 39 of 40 positions are dropped
        last = logits[:, -1]
    words = tf.argmax(last, axis=1)

    feed = {states: np.random.rand(32, 40, 256).astype(np.float32)}
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(options.steps):
            session.run(words, feed)


if __name__ == "__main__":
    main()

# Recorded with: --skip 8 --every 24
