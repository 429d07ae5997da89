"""A small neural network in TensorFlow 1.14, trained on made-up digits. It knows nothing of stepscope.

stepscope record -- python examples/mlp.py
"""

import argparse
from typing import Iterator, Tuple

import numpy as np
import tensorflow.compat.v1 as tf

PIXELS, CLASSES, BATCH = 784, 10, 128


def batches() -> Iterator[Tuple[np.ndarray, np.ndarray]]:
    """Each class is a random picture, and each example is that picture with noise."""
    random = np.random.RandomState(0)
    labels = random.randint(CLASSES, size=32 * BATCH)
    pictures = random.rand(CLASSES, PIXELS)[labels] + 3 * random.randn(len(labels), PIXELS)
    pictures = pictures.astype(np.float32)
    while True:
        chosen = random.randint(len(labels), size=BATCH)
        yield pictures[chosen], labels[chosen]


def build_model() -> Tuple[tf.Tensor, tf.Tensor, tf.Tensor, tf.Operation]:
    tf.disable_eager_execution()
    tf.logging.set_verbosity(tf.logging.ERROR)
    tf.set_random_seed(0)
    images = tf.placeholder(tf.float32, [None, PIXELS], name="images")
    labels = tf.placeholder(tf.int64, [None], name="labels")
    hidden = tf.layers.dense(images, 512, tf.nn.relu, name="hidden1")
    hidden = tf.layers.dense(hidden, 128, tf.nn.relu, name="hidden2")
    logits = tf.layers.dense(hidden, CLASSES, name="logits")
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    train = tf.train.AdamOptimizer(1e-4).minimize(loss)
    return images, labels, loss, train


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a small neural network.")
    parser.add_argument("--steps", type=int, default=300)
    steps = parser.parse_args().steps

    images, labels, loss, train = build_model()
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for step, (x, y) in zip(range(1, steps + 1), batches()):
            value, _ = session.run([loss, train], {images: x, labels: y})
            if step % 100 == 0 or step == steps:
                print("step {}: loss {:.6f}".format(step, value))


if __name__ == "__main__":
    main()
