"""A decoder projects the same memory again in each round of its loop. The fix does so once, before it."""

import sys

import tensorflow as tf

projection = tf.Variable(tf.random.normal([384, 384]))


@tf.function  # type: ignore[untyped-decorator]
def decode(memory: tf.Tensor) -> tf.Tensor:
    kept = memory @ projection if "--fixed" in sys.argv else None
    state = memory[:4]
    for _ in tf.range(20):
        keys = memory @ projection if kept is None else kept  # Slow: the same in each round
        state = tf.nn.softmax(tf.matmul(state, keys, transpose_b=True)) @ memory
    return state


batch = tf.random.uniform([1024, 384])
for _ in range(60):
    decode(batch)

# Recorded with: --skip 8 --count 1
