"""Keras trains on two samples at a time. The fix uses a batch of 128."""

import sys

import numpy as np
import tensorflow as tf

x, y = np.random.rand(3000, 64).astype(np.float32), np.random.rand(3000, 1).astype(np.float32)
model = tf.keras.Sequential([tf.keras.layers.Dense(64, activation="relu", input_shape=[64]), tf.keras.layers.Dense(1)])
model.compile("sgd", "mse")
model.fit(x, y, batch_size=128 if "--fixed" in sys.argv else 2, verbose=0)  # Slow: a tiny batch

# Recorded with: --skip 8 --every 800
