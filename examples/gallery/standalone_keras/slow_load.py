"""Texts are encoded word by word with a search through a list. The fix reads the kept result."""

import sys
import tempfile

import keras
import numpy as np

words = ["word{}".format(number) for number in range(4000)]
numbers = np.random.randint(len(words), size=[4096, 32])
texts = [[words[number] for number in row] for row in numbers]
with tempfile.TemporaryDirectory() as folder:
    np.save(folder + "/encoded.npy", numbers)  # Stands in for what an earlier run has kept.
    if "--fixed" in sys.argv:
        x = np.load(folder + "/encoded.npy")
    else:
        x = np.array([[words.index(word) for word in text] for text in texts])  # Slow: at each start
model = keras.Sequential([keras.layers.Dense(1024, activation="relu", input_shape=[32]), keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.001), "mse")
model.fit(x / len(words), np.random.rand(4096, 1), batch_size=256, epochs=8, verbose=0)

# Recorded with: --skip 8 --count 2
