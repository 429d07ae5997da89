"""The pools have more threads than a small machine has cores, which costs ops this large next to nothing."""

import common
import numpy as np
import tensorflow.compat.v1 as tf


def main() -> None:
    options = common.start(__doc__, steps=50, has_fix=False)
    features = tf.placeholder(tf.float32, [512, 1024], name="features")
    hidden = tf.layers.dense(tf.layers.dense(features, 1024, tf.nn.relu), 256)
    train = tf.train.GradientDescentOptimizer(0.01).minimize(tf.reduce_mean(tf.square(hidden)))

    feed = {features: np.random.rand(512, 1024).astype(np.float32)}
    with tf.Session(config=tf.ConfigProto(inter_op_parallelism_threads=8, intra_op_parallelism_threads=8)) as session:
        session.run(tf.global_variables_initializer())
        for _ in range(options.steps):
            session.run(train, feed)


if __name__ == "__main__":
    main()

# Recorded with: --skip 8 --every 14
