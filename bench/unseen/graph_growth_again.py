"""A classifier is evaluated by a helper that builds its ops anew for every batch."""

import numpy as np
import tensorflow.compat.v1 as tf


def accuracy(logits: tf.Tensor, labels: np.ndarray) -> tf.Tensor:
    return tf.reduce_mean(tf.cast(tf.nn.in_top_k(logits, labels, 1), tf.float32))  # Slow: built for every batch


def main() -> None:
    images = tf.placeholder(tf.float32, [None, 28, 28, 1])
    maps = tf.layers.max_pooling2d(tf.layers.conv2d(images, 16, 5, activation=tf.nn.relu), 2, 2)
    logits = tf.layers.dense(tf.layers.flatten(maps), 10)
    session = tf.InteractiveSession()
    tf.global_variables_initializer().run()
    batch = np.random.rand(32, 28, 28, 1).astype(np.float32)
    scores = [accuracy(logits, np.random.randint(10, size=32)).eval({images: batch}) for _ in range(100)]
    print("accuracy {:.3f}".format(np.mean(scores)))
    session.close()


if __name__ == "__main__":
    main()
