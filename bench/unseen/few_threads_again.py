"""A Keras model with two convolutional towers, in a session that was limited to one thread to be repeatable."""

import numpy as np
import tensorflow.compat.v1 as tf


def tower(image: tf.Tensor) -> tf.Tensor:
    maps = tf.keras.layers.Conv2D(32, 3, activation="relu")(image)
    maps = tf.keras.layers.Conv2D(32, 3, activation="relu")(maps)
    return tf.keras.layers.Flatten()(maps)


def main() -> None:
    config = tf.ConfigProto()
    config.inter_op_parallelism_threads = 1
    config.intra_op_parallelism_threads = 1
    tf.keras.backend.set_session(tf.Session(config=config))  # Slow: the towers take turns

    left, right = tf.keras.Input([20, 20, 3]), tf.keras.Input([20, 20, 3])
    depth = tf.keras.layers.Dense(1)(tf.keras.layers.concatenate([tower(left), tower(right)]))
    model = tf.keras.Model([left, right], depth)
    model.compile(tf.keras.optimizers.SGD(1e-4), "mse")
    views, depths = list(np.random.rand(2, 32, 20, 20, 3).astype(np.float32)), np.random.rand(32, 1)
    for _ in range(60):
        model.train_on_batch(views, depths)


if __name__ == "__main__":
    main()
