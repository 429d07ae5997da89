"""tf.map_fn goes over a few large matrices, each of which keeps the cores busy."""

import common
import numpy as np
import tensorflow.compat.v1 as tf


def main() -> None:
    options = common.start(__doc__, has_fix=False)
    stacks = tf.placeholder(tf.float32, [8, 256, 512], name="stacks")
    weights = tf.get_variable("weights", [512, 768])
    scores = tf.map_fn(lambda rows: tf.reduce_max(tf.matmul(rows, weights), axis=1), stacks)

    feed = {stacks: np.random.rand(8, 256, 512).astype(np.float32)}
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(options.steps):
            session.run(scores, feed)


if __name__ == "__main__":
    main()

# Recorded with: --skip 8 --every 20
