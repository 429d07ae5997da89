"""A simulation runs tiny ops eagerly, and makes no call at all. The fix puts its step in a tf.function."""

import sys

import numpy as np
import tensorflow as tf


def advance(state: tf.Tensor) -> tf.Tensor:
    for _ in range(20):
        state = tf.clip_by_value(state + 0.01 * tf.sin(state), -1.0, 1.0)  # Slow: dispatched one by one
    return state


step = tf.function(advance) if "--fixed" in sys.argv else advance
state = tf.constant(np.random.rand(64), tf.float32)
for _ in range(900):
    state = step(state)
print(float(state[0]))

# Recorded with: --skip 8 --every 1000
