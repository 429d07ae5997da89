"""Each member of an ensemble is made to wait for the one before. The fix drops the control dependencies."""

import sys
from typing import List

import tensorflow as tf

FIXED = "--fixed" in sys.argv
tf.config.threading.set_intra_op_parallelism_threads(1)
members = [[tf.Variable(tf.random.normal([512, 512], stddev=0.05)) for _ in range(2)] for _ in range(4)]


@tf.function  # type: ignore[untyped-decorator]
def classify(images: tf.Tensor) -> tf.Tensor:
    votes: List[tf.Tensor] = []
    for first, second in members:
        with tf.control_dependencies([] if FIXED else votes[-1:]):  # Slow: a needless order
            votes.append(tf.nn.softmax(tf.nn.relu(images @ first) @ second))
    return tf.argmax(tf.add_n(votes), axis=1)


batch = tf.random.uniform([256, 512])
for _ in range(200):
    classify(batch)

# Recorded with: --skip 8 --every 70
