"""A loss goes through the samples of its batch one by one. The fix works on the whole batch."""

import sys
from typing import Any

import keras
import numpy as np
from keras import backend


def loss(wanted: Any, predicted: Any) -> Any:
    squares = backend.square(wanted - predicted)
    if "--fixed" in sys.argv:
        return backend.sum(squares, axis=1)
    return backend.map_fn(backend.sum, squares)  # Slow: a round for each sample


model = keras.Sequential([keras.layers.Dense(8, input_shape=[32])])
model.compile("sgd", loss)
x = np.random.rand(2560, 32).astype(np.float32)
model.fit(x, x[:, :8], batch_size=64, epochs=10, verbose=0)

# Recorded with: --skip 8 --count 1
