"""Each expert runs on all rows, and tf.where keeps those that are its own. The fix splits the rows first."""

import sys

import numpy as np
import tensorflow.compat.v1 as tf

rows, owners = tf.placeholder(tf.float32, [512, 512]), tf.placeholder(tf.int32, [512])
experts = [tf.layers.Dense(768, tf.nn.relu) for _ in range(6)]
if "--fixed" in sys.argv:
    parts = tf.dynamic_partition(rows, owners, len(experts))
    numbers = tf.dynamic_partition(tf.range(512), owners, len(experts))
    codes = tf.dynamic_stitch(numbers, [expert(part) for expert, part in zip(experts, parts)])
else:
    codes = tf.zeros([512, 768])
    for index, expert in enumerate(experts):
        codes = tf.where(tf.equal(owners, index), expert(rows), codes)  # Slow: five in six rows are dropped
best = tf.argmax(codes, axis=1)

batch = np.random.rand(512, 512).astype(np.float32)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(60):
        session.run(best, {rows: batch, owners: np.random.randint(len(experts), size=512)})

# Recorded with: --skip 8 --count 2
