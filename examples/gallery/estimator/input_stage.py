"""Augmentation enlarges each image far more than the model needs. The fix gives that op less data."""

import sys
import tempfile

import numpy as np
import tensorflow.compat.v1 as tf

SIZE = 48 if "--fixed" in sys.argv else 640


def augment(image: tf.Tensor) -> tf.Tensor:
    image = tf.image.resize_bicubic(image[None], [SIZE, SIZE])  # Slow: most of these pixels are dropped
    return tf.reshape(tf.random_crop(image, [1, 16, 16, 1]), [256])


def input_fn() -> tf.data.Dataset:
    dataset = tf.data.Dataset.from_tensor_slices(np.random.rand(64, 32, 32, 1).astype(np.float32)).repeat()
    return dataset.map(augment, num_parallel_calls=tf.data.experimental.AUTOTUNE).batch(16).prefetch(2)


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    loss = tf.reduce_mean(tf.square(tf.layers.dense(features, 256, tf.nn.relu)))
    train = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


with tempfile.TemporaryDirectory() as folder:
    tf.estimator.Estimator(model_fn, folder).train(input_fn, steps=60)

# Recorded with: --skip 4 --every 22
