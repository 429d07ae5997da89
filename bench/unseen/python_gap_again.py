"""A Keras callback writes all the weights of a layer as JSON after every batch."""

import json
import tempfile

import numpy as np
import tensorflow.compat.v1 as tf


def main() -> None:
    signals = np.random.rand(64 * 60, 128, 4).astype(np.float32)
    targets = np.random.rand(64 * 60, 256).astype(np.float32)
    model = tf.keras.Sequential()
    model.add(tf.keras.layers.Conv1D(32, 5, activation="relu", input_shape=[128, 4]))
    model.add(tf.keras.layers.Conv1D(64, 5, strides=2, activation="relu"))
    model.add(tf.keras.layers.GlobalAveragePooling1D())
    model.add(tf.keras.layers.Dense(256))
    model.compile("sgd", "mse")

    with tempfile.TemporaryFile("w") as log:

        def write_weights(batch: int, logs: object) -> None:
            kernel = model.layers[-1].get_weights()[0].tolist()
            json.dump({"batch": batch, "kernel": kernel}, log, indent=1)  # Slow: JSON after every batch

        callback = tf.keras.callbacks.LambdaCallback(on_batch_end=write_weights)
        model.fit(signals, targets, batch_size=64, verbose=0, callbacks=[callback])


if __name__ == "__main__":
    main()
