"""A layer normalises its rows in Python. The fix uses the TensorFlow op that does the same."""

import math
import sys

import keras
import numpy as np
import tensorflow as tf


def in_python(rows: np.ndarray) -> np.ndarray:
    return rows / np.float32([math.sqrt(sum(value * value for value in row)) for row in rows.tolist()])[:, None]


def normalize(rows: tf.Tensor) -> tf.Tensor:
    if "--fixed" in sys.argv:
        return tf.nn.l2_normalize(rows, axis=1)
    return tf.reshape(tf.py_func(in_python, [rows], tf.float32), [-1, 1024])  # Slow: Python in the step


model = keras.Sequential([keras.layers.Lambda(normalize, input_shape=[1024]), keras.layers.Dense(128)])
model.compile("sgd", "mse")
x = np.random.rand(2560, 1024).astype(np.float32)
model.fit(x, x[:, :128], batch_size=256, epochs=7, verbose=0)

# Recorded with: --skip 8 --count 2
