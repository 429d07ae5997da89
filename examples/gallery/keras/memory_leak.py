"""Every batch's codes are kept, for the sake of their mean. The fix keeps only that number."""

import sys

import numpy as np
import tensorflow as tf

FIXED = "--fixed" in sys.argv
model = tf.keras.Sequential([tf.keras.layers.Dense(1536, activation="relu", input_shape=[512])])
x = np.random.rand(256, 512).astype(np.float32)
history = []
for _ in range(200):
    codes = model.predict_on_batch(x)  # Slow: 1.6 MB more in each step
    history.append(codes.mean() if FIXED else codes)
print(np.mean([np.mean(one) for one in history]))

# Recorded with: --skip 8 --every 60
