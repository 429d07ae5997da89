"""A cheap function is mapped over single rows. The fix maps it over batches."""

import sys
from typing import Tuple

import keras
import numpy as np
import tensorflow as tf


def scale(pixels: tf.Tensor, label: tf.Tensor) -> Tuple[tf.Tensor, tf.Tensor]:
    return tf.clip_by_value(tf.cast(pixels, tf.float32) / 127.5 - 1, -0.9, 0.9), label


dataset = tf.data.Dataset.from_tensor_slices((np.random.randint(255, size=[1024, 16]), tf.ones([1024, 1]))).repeat()
if "--fixed" in sys.argv:
    dataset = dataset.batch(128, drop_remainder=True).map(scale)
else:
    dataset = dataset.map(scale)  # Slow: a call for each row
    dataset = dataset.batch(128, drop_remainder=True)
model = keras.Sequential([keras.layers.Dense(256, activation="relu", input_shape=[16]), keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.001), "mse")
model.fit(*dataset.prefetch(2).make_one_shot_iterator().get_next(), steps_per_epoch=300, verbose=0)

# Recorded with: --skip 8 --every 100
