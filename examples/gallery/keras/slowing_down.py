"""A callback goes through all the losses so far after each batch. The fix keeps a running sum."""

import statistics
import sys
from typing import Dict, List

import numpy as np
import tensorflow as tf

FIXED = "--fixed" in sys.argv


class Progress(tf.keras.callbacks.Callback):  # type: ignore[misc]
    def on_train_begin(self, logs: object = None) -> None:
        self.losses: List[float] = []
        self.total = 0.0

    def on_batch_end(self, batch: int, logs: Dict[str, float]) -> None:
        self.losses += [float(logs["loss"])] * 64
        if FIXED:
            self.total += 64 * float(logs["loss"])
            self.mean = self.total / len(self.losses)
        else:
            self.mean = statistics.mean(self.losses)  # Slow: longer after each batch


model = tf.keras.Sequential([tf.keras.layers.Dense(512, "relu", input_shape=[256]), tf.keras.layers.Dense(1)])
model.compile(tf.keras.optimizers.SGD(0.001), "mse")
x = np.random.rand(7680, 256).astype(np.float32)
model.fit(x, x[:, :1], batch_size=256, epochs=10, verbose=0, callbacks=[Progress()])

# Recorded with: --skip 8 --count 2
