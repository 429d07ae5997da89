"""An Estimator whose input function decompresses each batch of images only when the step asks for it."""

import tempfile
import zlib
from typing import Tuple

import numpy as np
import tensorflow.compat.v1 as tf


def decode(record: tf.Tensor) -> Tuple[tf.Tensor, tf.Tensor]:
    pixels = tf.decode_raw(tf.io.decode_compressed(record, "ZLIB"), tf.uint8)
    clips = tf.reshape(pixels, [32, 96, 32, 32, 1])
    return tf.cast(clips[:, 0], tf.float32) / 16, tf.cast(clips[:, 1, 0, 0, 0], tf.int32) % 10


def input_fn() -> tf.data.Dataset:
    record = zlib.compress(np.random.randint(16, size=32 * 96 * 32 * 32, dtype=np.uint8).tobytes(), 1)
    dataset = tf.data.Dataset.from_tensors(record).repeat()
    return dataset.map(decode)  # Slow: no prefetch follows


def model_fn(features: tf.Tensor, labels: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    maps = tf.layers.conv2d(features, 32, 3, 2, activation=tf.nn.relu)
    maps = tf.layers.conv2d(maps, 64, 3, activation=tf.nn.relu)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(tf.layers.flatten(maps), 10))
    train = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        tf.estimator.Estimator(model_fn, folder).train(input_fn, steps=60)


if __name__ == "__main__":
    main()
