"""A query is copied for each candidate, and every copy is encoded. The fix encodes it once."""

import sys

import numpy as np
import tensorflow.compat.v1 as tf

COPIES = 1 if "--fixed" in sys.argv else 512
queries, candidates = tf.placeholder(tf.float32, [None, 512], "queries"), tf.placeholder(tf.float32, [512, 64])
hidden = tf.layers.dense(tf.layers.dense(queries, 1024, tf.nn.relu), 512, tf.nn.relu)
best = tf.argmax(tf.reduce_sum(tf.layers.dense(hidden, 64) * candidates, axis=1))

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(150):
        query, offered = np.float32(np.random.rand(1, 512)), np.float32(np.random.rand(512, 64))
        session.run(best, {queries: query.repeat(COPIES, axis=0), candidates: offered})  # Slow: copies of one row

# Recorded with: --skip 8 --every 40
