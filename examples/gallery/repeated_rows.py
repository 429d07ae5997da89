"""Both items of every pair go through the encoder. The fix encodes each item once."""

import common
import numpy as np
import tensorflow.compat.v1 as tf


def encode(rows: tf.Tensor) -> tf.Tensor:
    with tf.variable_scope("encoder", reuse=tf.AUTO_REUSE):
        return tf.layers.dense(tf.layers.dense(rows, 768, tf.nn.relu, name="hidden"), 64, name="code")


def main() -> None:
    options = common.start(__doc__, steps=70)
    items = tf.get_variable("items", [400, 256])
    pairs = tf.placeholder(tf.int64, [2, 2048], name="pairs")
    codes = tf.Variable(encode(items), trainable=False, collections=[])
    if options.fixed:
        left, right = (tf.gather(codes, ids) for ids in tf.unstack(pairs))
    else:
        left, right = (encode(tf.gather(items, ids)) for ids in tf.unstack(pairs))  # Slow: the same items again
    distances = tf.norm(left - right, axis=1)

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        if options.fixed:
            session.run(codes.initializer)
        for _ in range(options.steps):
            session.run(distances, {pairs: np.random.randint(400, size=[2, 2048])})


if __name__ == "__main__":
    main()

# Recorded with: --skip 8 --every 30
