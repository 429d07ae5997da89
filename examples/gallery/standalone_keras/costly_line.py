"""After training, Python ranks the predictions by comparing every pair. The fix sorts them."""

import sys

import keras
import numpy as np

model = keras.Sequential([keras.layers.Dense(512, activation="relu", input_shape=[256]), keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.001), "mse")
x = np.random.rand(8192, 256).astype(np.float32)
model.fit(x, x[:, :1], batch_size=512, epochs=4, verbose=0)

scores = model.predict(x, batch_size=2048).ravel().tolist()
if "--fixed" in sys.argv:
    ranks = list(np.searchsorted(np.sort(scores), scores))
else:
    ranks = [sum(other < one for other in scores) for one in scores]  # Slow: every pair
print(max(ranks))

# Recorded with: --skip 8 --count 2
