"""The data is parsed from text at each start. The fix reads a binary copy."""

import sys
import tempfile

import numpy as np
import tensorflow as tf

with tempfile.TemporaryDirectory() as folder:
    with open(folder + "/pictures.csv", "w") as file:
        file.write((",".join(["0.25"] * 784) + "\n") * 8192)
    np.save(folder + "/pictures.npy", np.full([8192, 784], 0.25, np.float32))
    if "--fixed" in sys.argv:
        pictures = np.load(folder + "/pictures.npy")
    else:
        pictures = np.genfromtxt(folder + "/pictures.csv", np.float32, delimiter=",")  # Slow: text
weights = tf.Variable(tf.ones([784, 512]))


@tf.function  # type: ignore[untyped-decorator]
def train(rows: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(rows @ weights))
    weights.assign_sub(1e-3 * tape.gradient(loss, weights))
    return loss


for step in range(100):
    train(pictures[step : step + 256])

# Recorded with: --skip 8 --count 2
