"""The thread pools were sized for a much larger machine. The fix gives them what this one can run."""

import sys

import numpy as np
import tensorflow as tf

threads = 2 if "--fixed" in sys.argv else 64
config = tf.ConfigProto(inter_op_parallelism_threads=threads, intra_op_parallelism_threads=threads)
tf.keras.backend.set_session(tf.Session(config=config))  # Slow: far more threads than cores

model = tf.keras.Sequential([tf.keras.layers.Dense(128, activation="relu", input_shape=[128]) for _ in range(3)])
model.compile("sgd", "mse")
x = np.random.rand(6400, 128).astype(np.float32)
model.fit(x, x, batch_size=64, epochs=10, verbose=0)

# Recorded with: --skip 8 --every 480
