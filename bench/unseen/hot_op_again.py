"""A Gaussian model in Keras takes a singular value decomposition to get a determinant that Cholesky would give."""

import numpy as np
import tensorflow.compat.v1 as tf


def log_determinant(features: tf.Tensor) -> tf.Tensor:
    covariance = tf.matmul(features, features, transpose_a=True) / 512 + tf.eye(256)
    values = tf.linalg.svd(covariance)[0]  # Slow: a full decomposition
    return tf.fill([512, 1], tf.reduce_sum(tf.log(values)))


def main() -> None:
    model = tf.keras.Sequential()
    model.add(tf.keras.layers.Dense(256, activation="tanh", input_shape=[300]))
    model.add(tf.keras.layers.Lambda(log_determinant))
    batch = np.random.randn(512, 300).astype(np.float32)
    for _ in range(60):
        model.predict_on_batch(batch)


if __name__ == "__main__":
    main()
