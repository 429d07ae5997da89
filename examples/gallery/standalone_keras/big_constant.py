"""Pretrained vectors are a layer's initial value. The fix sets them once the layer is made."""

import sys

import keras
import numpy as np

FIXED = "--fixed" in sys.argv
vectors = np.full([120000, 256], 0.5, np.float32)
start = "uniform" if FIXED else keras.initializers.Constant(vectors)
table = keras.layers.Embedding(*vectors.shape, embeddings_initializer=start, trainable=False)
words = keras.Input([1])
embedded = table(words)  # Slow: a constant of 123 MB
model = keras.Model(words, keras.layers.Dense(256)(embedded))
if FIXED:
    table.set_weights([vectors])
model.compile("sgd", "mse")
model.fit(np.random.randint(120000, size=[8192, 1]), np.ones([8192, 1, 256], np.float32), batch_size=256, verbose=0)

# Recorded with: --skip 8 --count 1
