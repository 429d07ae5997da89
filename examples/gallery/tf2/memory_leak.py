"""Every batch's activations are kept, for the sake of their mean. The fix keeps only that number."""

import sys

import numpy as np
import tensorflow as tf

FIXED = "--fixed" in sys.argv
weights = tf.Variable(tf.random.normal([512, 1536]))


@tf.function  # type: ignore[untyped-decorator]
def train(rows: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        hidden = tf.nn.relu(rows @ weights)
        loss = tf.reduce_mean(tf.square(hidden))
    weights.assign_sub(1e-3 * tape.gradient(loss, weights))
    return hidden


batch = tf.random.uniform([256, 512])
history = []
for _ in range(120):
    hidden = train(batch)
    history.append(hidden.numpy().mean() if FIXED else hidden.numpy())  # Slow: 1.6 MB more in each step
print(np.mean([np.mean(one) for one in history]))

# Recorded with: --skip 8 --every 50
