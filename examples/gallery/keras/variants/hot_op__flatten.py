"""Whole feature maps are flattened into a dense layer. The fix pools them first."""

import sys

import numpy as np
import tensorflow as tf

layers = tf.keras.layers
images = tf.keras.Input([48, 48, 1])
maps = layers.Conv2D(16, 3, padding="same", activation="relu")(images)
if "--fixed" in sys.argv:
    maps = layers.MaxPooling2D(4)(maps)
hidden = layers.Dense(256, activation="relu")(layers.Flatten()(maps))  # Slow: 9 million weights
model = tf.keras.Model(images, layers.Dense(1)(hidden))
model.compile(tf.keras.optimizers.SGD(1e-4), "mse")
model.fit(np.random.rand(384, 48, 48, 1).astype(np.float32), np.random.rand(384, 1), batch_size=16, verbose=0)

# Recorded with: --skip 4 --every 8
