"""A dataset has all of the data as its one element. The fix slices it into batches."""

import sys

import numpy as np
import tensorflow as tf

x, y = np.random.rand(6400, 200).astype(np.float32), np.random.rand(6400, 1).astype(np.float32)
model = tf.keras.Sequential(
    [tf.keras.layers.Dense(400, activation="relu", input_shape=[200]), tf.keras.layers.Dense(1)]
)
model.compile("sgd", "mse")
if "--fixed" in sys.argv:
    dataset = tf.data.Dataset.from_tensor_slices((x, y)).batch(100)
else:
    dataset = tf.data.Dataset.from_tensors((x, y))  # Slow: one element of 6,400 examples
model.fit(dataset.repeat(), steps_per_epoch=len(x) // 100, verbose=0)

# Recorded with: --skip 8 --every 25
