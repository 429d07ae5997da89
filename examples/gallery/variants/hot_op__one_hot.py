"""Words are embedded by multiplying one-hot rows with the table. The fix looks the rows up."""

import common
import numpy as np
import tensorflow.compat.v1 as tf


def main() -> None:
    options = common.start(__doc__)
    words = tf.placeholder(tf.int32, [512], name="words")
    table = tf.get_variable("table", [5000, 128])
    if options.fixed:
        vectors = tf.gather(table, words)
    else:
        vectors = tf.matmul(tf.one_hot(words, 5000), table)  # Slow: nearly every term is zero
    hidden = tf.layers.dense(vectors, 256, tf.nn.relu, name="hidden")
    train = tf.train.GradientDescentOptimizer(0.01).minimize(tf.reduce_mean(tf.square(tf.layers.dense(hidden, 4))))

    feed = {words: np.random.randint(5000, size=512)}
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(options.steps):
            session.run(train, feed)


if __name__ == "__main__":
    main()

# Recorded with: --skip 8 --every 20
