"""Keras validates, saves and logs after each epoch, and there is nothing to fix."""

import tempfile

import keras
import numpy as np


def make_model() -> keras.Model:
    layers = [keras.layers.Dense(1024, activation="relu", input_shape=[784]), keras.layers.Dense(1)]
    model = keras.Sequential(layers)
    model.compile("sgd", "mse")
    return model


def main() -> None:
    x, y = np.random.rand(8192, 784).astype(np.float32), np.random.rand(8192, 1).astype(np.float32)
    with tempfile.TemporaryDirectory() as folder:
        saving = keras.callbacks.ModelCheckpoint(folder + "/model.h5")
        board = keras.callbacks.TensorBoard(folder)
        make_model().fit(x, y, batch_size=256, epochs=4, validation_split=0.2, callbacks=[saving, board], verbose=0)


if __name__ == "__main__":
    main()

# Recorded with: --skip 8 --count 2
