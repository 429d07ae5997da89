"""Keras's optimizers go through a whole embedding table in each step. The fix uses one of TensorFlow's."""

import sys

import keras
import numpy as np
import tensorflow as tf

FIXED = "--fixed" in sys.argv
optimizer = keras.optimizers.TFOptimizer(tf.train.AdagradOptimizer(0.1)) if FIXED else keras.optimizers.Adagrad(0.1)
model = keras.Sequential([keras.layers.Embedding(60000, 64), keras.layers.GlobalAveragePooling1D()])
model.add(keras.layers.Dense(1))
model.compile(optimizer, "mse")  # Slow: the gradient is made dense
model.fit(np.random.randint(60000, size=(3840, 20)), np.random.rand(3840, 1), batch_size=64, verbose=0)

# Recorded with: --skip 8 --every 20
