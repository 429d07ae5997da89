"""A summary makes the gradient of an embedding table dense. The fix summarises only its rows."""

import common
import numpy as np
import tensorflow.compat.v1 as tf


def main() -> None:
    options = common.start(__doc__, steps=40)
    words = tf.placeholder(tf.int64, [128, 20], name="words")
    table = tf.get_variable("table", [30000, 64])
    sentences = tf.reduce_mean(tf.nn.embedding_lookup(table, words), axis=1)
    loss = tf.reduce_mean(tf.square(tf.layers.dense(sentences, 256, name="hidden")))
    optimizer = tf.train.AdagradOptimizer(0.1)
    gradients = optimizer.compute_gradients(loss)
    rows = gradients[0][0]
    summary = tf.summary.histogram("rows", rows.values if options.fixed else rows)  # Slow: makes the gradient dense
    train = optimizer.apply_gradients(gradients)

    feed = {words: np.random.randint(30000, size=(128, 20))}
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(options.steps):
            session.run([train, summary], feed)


if __name__ == "__main__":
    main()

# Recorded with: --skip 8 --every 14
