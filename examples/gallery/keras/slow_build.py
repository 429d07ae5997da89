"""A recurrent layer is unrolled over a long sequence. The fix leaves it a loop."""

import sys

import numpy as np
import tensorflow as tf

UNROLL = "--fixed" not in sys.argv
steps = tf.keras.Input([100, 8])
last = tf.keras.layers.SimpleRNN(16, unroll=UNROLL)(steps)  # Slow: new nodes for each step
model = tf.keras.Model(steps, tf.keras.layers.Dense(1)(last))
model.compile("sgd", "mse")
model.fit(np.random.rand(384, 100, 8), np.random.rand(384, 1), batch_size=32, verbose=0)

# Recorded with: --skip 4 --count 1
