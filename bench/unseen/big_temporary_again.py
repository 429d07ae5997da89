"""A Keras attention layer mixes its values by broadcasting and summing, where a matrix product would do."""

import numpy as np
import tensorflow.compat.v1 as tf


def attend(values: tf.Tensor) -> tf.Tensor:
    weights = tf.nn.softmax(tf.matmul(values, values, transpose_b=True) / 8)
    mixed = tf.expand_dims(weights, 3) * tf.expand_dims(values, 1)  # Slow: batch x length x length x width
    return tf.reduce_sum(mixed, axis=2)


def main() -> None:
    model = tf.keras.Sequential()
    model.add(tf.keras.layers.Embedding(1000, 96, input_length=96))
    model.add(tf.keras.layers.Lambda(attend))
    model.add(tf.keras.layers.GlobalAveragePooling1D())
    model.add(tf.keras.layers.Dense(2, activation="softmax"))
    model.predict(np.random.randint(1000, size=(16 * 60, 96)), batch_size=16)


if __name__ == "__main__":
    main()
