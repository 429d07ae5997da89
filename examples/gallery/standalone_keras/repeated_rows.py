"""Both items of every pair go through the encoder. The fix encodes each item once."""

import sys

import keras
import numpy as np

layers = keras.layers
lookup = layers.Embedding(400, 256)  # Slow: the same items again
encoder = keras.Sequential([lookup, layers.Dense(768, activation="relu"), layers.Dense(64)])
pairs = np.random.randint(400, size=[70, 2048, 2])
codes = encoder.predict(np.arange(400))[:, 0] if "--fixed" in sys.argv else None
for ids in pairs:
    both = encoder.predict_on_batch(ids) if codes is None else codes[ids]
    np.linalg.norm(both[:, 0] - both[:, 1], axis=1)

# Recorded with: --skip 8 --count 2
