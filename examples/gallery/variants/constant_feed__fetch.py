"""Every step fetches the whole embedding, of which only the last is used. The fix fetches it once."""

import common
import numpy as np
import tensorflow.compat.v1 as tf


def main() -> None:
    options = common.start(__doc__)
    table = tf.Variable(tf.ones([40000, 256]), name="table")
    words = tf.placeholder(tf.int64, [256], name="words")
    hidden = tf.layers.dense(tf.gather(table, words), 256, tf.nn.relu)
    train = tf.train.GradientDescentOptimizer(0.01).minimize(tf.reduce_mean(tf.square(hidden)))

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(options.steps):
            feeds = {words: np.random.randint(40000, size=256)}
            if options.fixed:
                session.run(train, feeds)
            else:
                _, learned = session.run([train, table], feeds)  # Slow: copies out 41 MB
        if options.fixed:
            learned = session.run(table)
    print(learned[0, 0])


if __name__ == "__main__":
    main()

# Recorded with: --skip 8 --every 30
