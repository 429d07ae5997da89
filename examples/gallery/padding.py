"""Short messages are padded to a length that none comes near. The fix pads them to the longest."""

import common
import numpy as np
import tensorflow.compat.v1 as tf


def main() -> None:
    options = common.start(__doc__, steps=80)
    messages = [np.random.randint(1, 1000, np.random.randint(5, 30)) for _ in range(32)]
    length = None if options.fixed else 400
    batch = tf.keras.preprocessing.sequence.pad_sequences(messages, length)  # Slow: 400 steps for 17 words
    ids = tf.placeholder(tf.int32, [32, None], name="ids")
    words = tf.gather(tf.get_variable("words", [1000, 64]), ids)
    loss = tf.reduce_mean(tf.square(tf.reduce_max(tf.layers.conv1d(words, 128, 5), 1)))
    train = tf.train.GradientDescentOptimizer(0.01).minimize(loss)

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(options.steps):
            session.run(train, {ids: batch})


if __name__ == "__main__":
    main()

# Recorded with: --skip 8 --count 2
