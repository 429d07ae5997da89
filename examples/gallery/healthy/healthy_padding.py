"""Messages are padded far beyond their length, but the layer is told their lengths and stops there."""

import numpy as np
import tensorflow.compat.v1 as tf

messages = [np.random.randint(1, 1000, np.random.randint(5, 30)) for _ in range(128)]
batch = tf.keras.preprocessing.sequence.pad_sequences(messages, 80, padding="post")
ids = tf.placeholder(tf.int32, [128, 80], name="ids")
words = tf.gather(tf.get_variable("words", [1000, 32]), ids)
_, state = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(384), words, tf.count_nonzero(ids, 1), dtype=tf.float32)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(30):
        session.run(state, {ids: batch})

# Recorded with: --skip 8 --count 2
