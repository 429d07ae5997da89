"""Both towers are computed before a switch picks one. The fix builds each inside its branch."""

import sys

import keras
import numpy as np
import tensorflow as tf

towers = [keras.backend.random_normal_variable([512, 2048], 0, 1) for _ in range(2)]


def route(rows: tf.Tensor) -> tf.Tensor:
    if "--fixed" in sys.argv:
        return keras.backend.switch(rows[0, 0] > 0.5, lambda: rows @ towers[0], lambda: rows @ towers[1])
    first, second = rows @ towers[0], rows @ towers[1]
    return keras.backend.switch(rows[0, 0] > 0.5, first, second)  # Slow: both have run


model = keras.Sequential([keras.layers.Lambda(route, input_shape=[512]), keras.layers.Dense(1)])
x = np.random.rand(5120, 512).astype(np.float32)
for _ in range(8):
    model.predict(x, batch_size=512)

# Recorded with: --skip 8 --every 21
