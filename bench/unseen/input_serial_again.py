"""A Keras model whose photographs are decoded and resized one at a time, behind a prefetch."""

from typing import Tuple

import numpy as np
import tensorflow.compat.v1 as tf


def decode(jpeg: tf.Tensor, label: tf.Tensor) -> Tuple[tf.Tensor, tf.Tensor]:
    return tf.image.resize_images(tf.image.decode_jpeg(jpeg, channels=3), [32, 32]) / 255, label


def main() -> None:
    with tf.Graph().as_default(), tf.Session() as session:
        jpeg = session.run(tf.image.encode_jpeg(np.random.randint(256, size=(320, 320, 3), dtype=np.uint8)))
    dataset = tf.data.Dataset.from_tensor_slices(([jpeg] * 10, np.arange(10))).repeat()
    dataset = dataset.map(decode)  # Slow: one photograph at a time
    dataset = dataset.batch(16).prefetch(4)

    layers = tf.keras.layers
    model = tf.keras.Sequential()
    model.add(layers.Conv2D(16, 3, strides=2, activation="relu", input_shape=[32, 32, 3]))
    model.add(layers.Flatten())
    model.add(layers.Dense(10, activation="softmax"))
    model.compile("sgd", "sparse_categorical_crossentropy")
    model.fit(dataset, steps_per_epoch=60, verbose=0)


if __name__ == "__main__":
    main()
