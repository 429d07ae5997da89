"""A Keras model, fitted on a prefetched dataset, with nothing to fix."""

import common
import numpy as np
import tensorflow.compat.v1 as tf


def main() -> None:
    options = common.start(__doc__, has_fix=False)
    pictures = np.random.rand(1024, 256).astype(np.float32)
    classes = np.random.randint(10, size=1024)
    dataset = tf.data.Dataset.from_tensor_slices((pictures, classes)).repeat().batch(256).prefetch(2)

    model = tf.keras.Sequential(
        [
            tf.keras.layers.Dense(1024, activation="relu", input_shape=[256]),
            tf.keras.layers.Dense(768, activation="relu"),
            tf.keras.layers.Dense(10, activation="softmax"),
        ]
    )
    model.compile(tf.keras.optimizers.SGD(0.01), "sparse_categorical_crossentropy")
    model.fit(dataset, steps_per_epoch=options.steps, verbose=0)


if __name__ == "__main__":
    main()

# Recorded with: --skip 8 --every 14
