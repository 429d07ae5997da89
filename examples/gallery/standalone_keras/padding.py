"""Short messages are padded to a length that none comes near. The fix pads them to the longest."""

import sys

import keras
import numpy as np

messages = [np.random.randint(1, 1000, np.random.randint(5, 30)) for _ in range(1280)]
length = None if "--fixed" in sys.argv else 400
x = keras.preprocessing.sequence.pad_sequences(messages, length)  # Slow: 400 steps for 17 words
layers = keras.layers
model = keras.Sequential([layers.Embedding(1000, 64), layers.Conv1D(128, 5), layers.GlobalMaxPooling1D()])
model.compile("sgd", "mse")
model.fit(x, np.ones([1280, 128]), epochs=2, verbose=0)

# Recorded with: --skip 8 --count 2
