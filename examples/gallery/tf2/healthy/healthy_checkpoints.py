"""Keras validates, saves and logs after each epoch, and there is nothing to fix."""

import tempfile

import numpy as np
import tensorflow as tf


def make_model() -> tf.keras.Model:
    layers = [tf.keras.Input([784]), tf.keras.layers.Dense(2048, activation="relu"), tf.keras.layers.Dense(1)]
    model = tf.keras.Sequential(layers)
    model.compile("sgd", "mse")
    return model


def main() -> None:
    x, y = np.random.rand(8192, 784).astype(np.float32), np.random.rand(8192, 1).astype(np.float32)
    with tempfile.TemporaryDirectory() as folder:
        saving = tf.keras.callbacks.ModelCheckpoint(folder + "/model.keras")
        board = tf.keras.callbacks.TensorBoard(folder, profile_batch=0)
        make_model().fit(x, y, batch_size=256, epochs=6, validation_split=0.2, callbacks=[saving, board], verbose=0)


if __name__ == "__main__":
    main()

# Recorded with: --skip 8 --count 2
