"""Augmentation enlarges each image far more than the model needs. The fix gives that op less data."""

import sys
from typing import Tuple

import keras
import numpy as np
import tensorflow as tf

SIZE = 48 if "--fixed" in sys.argv else 640


def augment(image: tf.Tensor) -> Tuple[tf.Tensor, tf.Tensor]:
    image = tf.image.resize_bicubic(image[None], [SIZE, SIZE])  # Slow: most of these pixels are dropped
    return tf.reshape(tf.random_crop(image, [1, 16, 16, 1]), [256]), tf.ones([1])


dataset = tf.data.Dataset.from_tensor_slices(np.random.rand(64, 32, 32, 1).astype(np.float32)).repeat()
dataset = dataset.map(augment, tf.data.experimental.AUTOTUNE).batch(16, drop_remainder=True).prefetch(2)
model = keras.Sequential([keras.layers.Dense(256, activation="relu", input_shape=[256]), keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.001), "mse")
model.fit(*dataset.make_one_shot_iterator().get_next(), steps_per_epoch=60, verbose=0)

# Recorded with: --skip 4 --every 22
