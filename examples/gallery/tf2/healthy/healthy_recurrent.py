"""A small Keras LSTM, whose time steps depend on each other."""

import numpy as np
import tensorflow as tf

model = tf.keras.Sequential([tf.keras.Input([12, 32]), tf.keras.layers.LSTM(64), tf.keras.layers.Dense(1)])
model.compile("adam", "mse")
model.fit(np.random.rand(25600, 12, 32).astype(np.float32), np.random.rand(25600, 1), batch_size=128, verbose=0)

# Recorded with: --skip 8 --count 1
