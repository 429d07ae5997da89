"""A recurrent network with nothing to fix."""

import common
import numpy as np
import tensorflow.compat.v1 as tf


def main() -> None:
    options = common.start(__doc__, has_fix=False)
    signals = np.random.rand(8, 64, 10, 64).astype(np.float32)
    classes = np.random.randint(10, size=(8, 64))

    sequences = tf.placeholder(tf.float32, [None, 10, 64], name="sequences")
    labels = tf.placeholder(tf.int64, [None], name="labels")
    _, state = tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(256), sequences, dtype=tf.float32)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(state.h, 10, name="logits"))
    train = tf.train.MomentumOptimizer(0.01, 0.9).minimize(loss)

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for step in range(options.steps):
            session.run(train, {sequences: signals[step % 8], labels: classes[step % 8]})


if __name__ == "__main__":
    main()

# Recorded with: --skip 8 --count 1
