"""Augmentation enlarges each image far more than the model needs. The fix gives that op less data."""

import sys
from typing import Tuple

import numpy as np
import tensorflow as tf

SIZE = 48 if "--fixed" in sys.argv else 640


def augment(image: tf.Tensor) -> Tuple[tf.Tensor, tf.Tensor]:
    image = tf.image.resize_bicubic(image[None], [SIZE, SIZE])  # Slow: most of these pixels are dropped
    return tf.reshape(tf.random_crop(image, [1, 16, 16, 1]), [256]), tf.ones([1])


dataset = tf.data.Dataset.from_tensor_slices(np.random.rand(64, 32, 32, 1).astype(np.float32)).repeat()
dataset = dataset.map(augment, num_parallel_calls=tf.data.experimental.AUTOTUNE)
model = tf.keras.Sequential([tf.keras.layers.Dense(256, "relu", input_shape=[256]), tf.keras.layers.Dense(1)])
model.compile(tf.keras.optimizers.SGD(0.001), "mse")
model.fit(dataset.batch(16).prefetch(2), epochs=3, steps_per_epoch=20, verbose=0)

# Recorded with: --skip 4 --every 22
