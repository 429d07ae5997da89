"""A graph's adjacency matrix is an input of every step. The fix makes it part of the model."""

import sys

import keras
import numpy as np

FIXED = "--fixed" in sys.argv
layers, backend = keras.layers, keras.backend
adjacency = np.eye(2000, dtype=np.float32)
nodes = keras.Input([64], dtype="int32")
if FIXED:
    table = layers.Embedding(2000, 2000, trainable=False)
    inputs, neighbours = [nodes], table(nodes)
    table.set_weights([adjacency])
else:
    inputs = [nodes, keras.Input([2000, 2000])]
    neighbours = layers.Lambda(lambda given: backend.gather(given[1][0], backend.cast(given[0], "int32")))(inputs)
model = keras.Model(inputs, layers.Dense(1)(layers.Dense(32, activation="relu")(neighbours)))
model.compile("sgd", "mse")

for _ in range(200):
    batch = [np.random.randint(2000, size=[1, 64])] + ([] if FIXED else [adjacency[None]])
    model.train_on_batch(batch, np.ones([1, 64, 1]))  # Slow: 16 MB that never change

# Recorded with: --skip 8 --every 80
