"""Keras is told to run its steps eagerly. The fix lets it make a graph."""

import sys

import numpy as np
import tensorflow as tf

x, y = np.random.rand(9600, 64).astype(np.float32), np.random.rand(9600, 1).astype(np.float32)
model = tf.keras.Sequential([tf.keras.layers.Dense(64, activation="relu", input_shape=[64]), tf.keras.layers.Dense(1)])
if "--fixed" in sys.argv:
    model.compile("adam", "mse")
else:
    model.compile("adam", "mse", run_eagerly=True)  # Slow: left over from debugging
model.fit(x, y, batch_size=96, epochs=3, verbose=0)

# Recorded with: --skip 8 --every 180
