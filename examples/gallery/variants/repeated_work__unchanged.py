"""Each query encodes the whole catalogue again. The fix encodes it once."""

import common
import numpy as np
import tensorflow.compat.v1 as tf


def main() -> None:
    options = common.start(__doc__, steps=90)
    catalogue = tf.Variable(tf.random_normal([2000, 256]), trainable=False)
    queries = tf.placeholder(tf.float32, [64, 256], name="queries")
    encoded_items = tf.layers.dense(tf.layers.dense(catalogue, 512, tf.nn.relu), 32)
    encoded_queries = tf.layers.dense(queries, 32)

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        items = None
        for _ in range(options.steps):
            if items is None or not options.fixed:
                items = session.run(encoded_items)  # Slow: the same result each time
            wanted = session.run(encoded_queries, {queries: np.random.rand(64, 256)})
            best = np.argmax(np.einsum("qd,id->qi", wanted[:8], items), axis=1)
    print(best)


if __name__ == "__main__":
    main()

# Recorded with: --skip 8 --every 45
