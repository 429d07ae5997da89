"""A step this small is fastest on one thread, though its branches could run side by side."""

import common
import numpy as np
import tensorflow.compat.v1 as tf


def main() -> None:
    options = common.start(__doc__, steps=2500, has_fix=False)
    states = tf.placeholder(tf.float32, [32, 4], name="states")
    heads = [tf.layers.dense(tf.layers.dense(states, 32, tf.nn.relu), 2) for _ in range(3)]
    train = tf.train.AdamOptimizer(1e-5).minimize(tf.reduce_mean(tf.square(tf.add_n(heads))))

    feed = {states: np.random.rand(32, 4).astype(np.float32)}
    with tf.Session(config=tf.ConfigProto(inter_op_parallelism_threads=1, intra_op_parallelism_threads=1)) as session:
        session.run(tf.global_variables_initializer())
        for _ in range(options.steps):
            session.run(train, feed)


if __name__ == "__main__":
    main()

# Recorded with: --skip 8 --every 2000
