"""The usual Keras network for small grey images, with nothing to fix."""

import numpy as np
import tensorflow as tf

layers = tf.keras.layers
model = tf.keras.Sequential([tf.keras.Input([28, 28, 1])])
for filters in (32, 64):
    model.add(layers.Conv2D(filters, 3, activation="relu"))
    model.add(layers.MaxPooling2D())
for layer in (layers.Flatten(), layers.Dropout(0.5), layers.Dense(10, activation="softmax")):
    model.add(layer)
model.compile("adam", "sparse_categorical_crossentropy")
images = np.random.rand(3840, 28, 28, 1).astype(np.float32)
model.fit(images, np.random.randint(10, size=3840), batch_size=64, verbose=0)

# Recorded with: --skip 8 --every 30
