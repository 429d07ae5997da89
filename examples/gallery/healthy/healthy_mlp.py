"""A fully connected network with nothing to fix."""

import common
import numpy as np
import tensorflow.compat.v1 as tf


def main() -> None:
    options = common.start(__doc__, has_fix=False)
    pictures = np.random.rand(8, 256, 784).astype(np.float32)
    classes = np.random.randint(10, size=(8, 256))

    images = tf.placeholder(tf.float32, [None, 784], name="images")
    labels = tf.placeholder(tf.int64, [None], name="labels")
    hidden = tf.layers.dense(images, 768, tf.nn.relu, name="hidden1")
    hidden = tf.layers.dense(hidden, 512, tf.nn.relu, name="hidden2")
    loss = tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(hidden, 10, name="logits"))
    train = tf.train.MomentumOptimizer(0.001, 0.9).minimize(loss)

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for step in range(options.steps):
            session.run(train, {images: pictures[step % 8], labels: classes[step % 8]})


if __name__ == "__main__":
    main()

# Recorded with: --skip 8 --every 14
