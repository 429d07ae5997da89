"""A decoder projects the same memory again in each round of its loop. The fix does so once, before it."""

import sys
from typing import Tuple

import numpy as np
import tensorflow.compat.v1 as tf

memory = tf.placeholder(tf.float32, [1024, 384])
projection = tf.get_variable("projection", [384, 384])
kept = tf.matmul(memory, projection) if "--fixed" in sys.argv else None


def attend(index: tf.Tensor, state: tf.Tensor) -> Tuple[tf.Tensor, tf.Tensor]:
    keys = tf.matmul(memory, projection) if kept is None else kept  # Slow: the same in each round
    return index + 1, tf.matmul(tf.nn.softmax(tf.matmul(state, keys, transpose_b=True)), memory)


_, last = tf.while_loop(lambda index, _: index < 20, attend, (0, memory[:4]))
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    batch = np.random.rand(1024, 384).astype(np.float32)
    for _ in range(50):
        session.run(last, {memory: batch})

# Recorded with: --skip 8 --count 1
