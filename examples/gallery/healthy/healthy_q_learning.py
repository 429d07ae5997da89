"""Q-learning runs its network on a batch and then trains on that batch, with targets made from the result."""

import common
import numpy as np
import tensorflow.compat.v1 as tf


def main() -> None:
    options = common.start(__doc__, has_fix=False)
    memory = np.random.rand(4096, 256).astype(np.float32)
    states = tf.placeholder(tf.float32, [None, 256], name="states")
    targets = tf.placeholder(tf.float32, [None, 8], name="targets")
    values = tf.layers.dense(tf.layers.dense(states, 2048, tf.nn.relu), 8)
    train = tf.train.GradientDescentOptimizer(0.001).minimize(tf.losses.mean_squared_error(targets, values))

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(options.steps):
            batch = memory[np.random.randint(len(memory), size=256)]
            wanted = session.run(values, {states: batch})
            wanted[:, 0] = 0.9 * wanted.max(axis=1)
            session.run(train, {states: batch, targets: wanted})


if __name__ == "__main__":
    main()

# Recorded with: --skip 8 --every 30
