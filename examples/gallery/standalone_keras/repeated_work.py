"""Keras evaluates each batch that it has just trained on. The fix uses the loss that training returns."""

import sys

import keras
import numpy as np

x, y = np.random.rand(1024, 512).astype(np.float32), np.random.rand(1024, 1).astype(np.float32)
model = keras.Sequential([keras.layers.Dense(1024, activation="relu", input_shape=[512]), keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.001), "mse")

for step in range(90):
    batch = x[step : step + 512], y[step : step + 512]
    loss = model.train_on_batch(*batch)
    if "--fixed" not in sys.argv:
        loss = model.test_on_batch(*batch)  # Slow: a second forward pass
print(loss)

# Recorded with: --skip 8 --every 40
