"""Pairs are counted with a product of integers. The fix counts in float32, which is exact for such counts."""

import sys

import tensorflow as tf

DTYPE = tf.float32 if "--fixed" in sys.argv else tf.int32


@tf.function  # type: ignore[untyped-decorator]
def count_pairs(baskets: tf.Tensor) -> tf.Tensor:
    held = tf.cast(baskets, DTYPE)
    return tf.matmul(held, held, transpose_a=True)  # Slow: no fast kernel for integers


for _ in range(70):
    count_pairs(tf.random.uniform([1200, 1400]) < 0.1)

# Recorded with: --skip 8 --every 20
