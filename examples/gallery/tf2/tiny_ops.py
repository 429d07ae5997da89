"""A step advances a small system by hundreds of tiny ops. The fix has XLA fuse them."""

import sys
from typing import Tuple

import tensorflow as tf


def advance(angles: tf.Tensor, speeds: tf.Tensor) -> Tuple[tf.Tensor, tf.Tensor]:
    for _ in range(200):
        speeds, angles = speeds - 0.01 * tf.sin(angles), angles + 0.01 * speeds  # Slow: five ops on 16 numbers
    return angles, speeds


step = tf.function(advance, jit_compile="--fixed" in sys.argv)
angles, speeds = tf.random.uniform([16]), tf.zeros([16])
for _ in range(4000):
    angles, speeds = step(angles, speeds)

# Recorded with: --skip 8 --count 2
