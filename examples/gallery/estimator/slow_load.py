"""An input_fn parses its data from text at each start. The fix reads a binary copy."""

import sys
import tempfile

import numpy as np
import tensorflow.compat.v1 as tf

FIXED = "--fixed" in sys.argv


def input_fn() -> tf.Tensor:
    if FIXED:
        pictures = np.load(folder + "/pictures.npy")
    else:
        pictures = np.genfromtxt(folder + "/pictures.csv", np.float32, delimiter=",")  # Slow: text
    return tf.estimator.inputs.numpy_input_fn(pictures, batch_size=128, num_epochs=None, shuffle=False)()


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    loss = tf.reduce_mean(tf.square(tf.layers.dense(features, 1024, tf.nn.relu)))
    train = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


with tempfile.TemporaryDirectory() as folder:
    with open(folder + "/pictures.csv", "w") as file:
        file.write((",".join(["0.25"] * 784) + "\n") * 6144)
    np.save(folder + "/pictures.npy", np.full([6144, 784], 0.25, np.float32))
    tf.estimator.Estimator(model_fn, folder).train(input_fn, steps=60)

# Recorded with: --skip 8 --count 2
