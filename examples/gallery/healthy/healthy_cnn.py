"""A convolutional network with nothing to fix."""

import common
import numpy as np
import tensorflow.compat.v1 as tf


def main() -> None:
    options = common.start(__doc__, has_fix=False)
    pictures = np.random.rand(8, 32, 32, 32, 3).astype(np.float32)
    classes = np.random.randint(10, size=(8, 32))

    images = tf.placeholder(tf.float32, [None, 32, 32, 3], name="images")
    labels = tf.placeholder(tf.int64, [None], name="labels")
    maps = tf.layers.conv2d(images, 32, 3, strides=2, activation=tf.nn.relu, name="conv1")
    maps = tf.layers.conv2d(maps, 64, 3, activation=tf.nn.relu, name="conv2")
    maps = tf.layers.conv2d(maps, 64, 3, strides=2, activation=tf.nn.relu, name="conv3")
    logits = tf.layers.dense(tf.layers.flatten(maps), 10, name="logits")
    train = tf.train.MomentumOptimizer(0.001, 0.9).minimize(tf.losses.sparse_softmax_cross_entropy(labels, logits))

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for step in range(options.steps):
            session.run(train, {images: pictures[step % 8], labels: classes[step % 8]})


if __name__ == "__main__":
    main()

# Recorded with: --skip 8 --every 14
