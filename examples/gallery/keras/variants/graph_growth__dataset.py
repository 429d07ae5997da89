"""Each short round calls fit, which adds an iterator to the graph. The fix calls it once."""

import sys
from typing import Tuple

import tensorflow as tf


def make_example(index: tf.Tensor) -> Tuple[tf.Tensor, tf.Tensor]:
    return tf.random.normal([256]), tf.cast([index % 7], tf.float32)


dataset = tf.data.Dataset.range(100000).map(make_example).shuffle(64).batch(32).prefetch(2)
model = tf.keras.Sequential([tf.keras.layers.Dense(2048, "relu", input_shape=[256]), tf.keras.layers.Dense(1)])
model.compile(tf.keras.optimizers.SGD(0.001), "mse")
if "--fixed" in sys.argv:
    model.fit(dataset.repeat(), epochs=12, steps_per_epoch=10, verbose=0)
else:
    for _ in range(12):
        model.fit(dataset, steps_per_epoch=10, verbose=0)  # Slow: a new iterator each time

# Recorded with: --skip 4 --every 50
