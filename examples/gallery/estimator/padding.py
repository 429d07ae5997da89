"""Short messages are padded to a length that none comes near. The fix pads them to the longest."""

import sys
import tempfile

import numpy as np
import tensorflow.compat.v1 as tf

messages = [np.random.randint(1, 1000, np.random.randint(5, 30)) for _ in range(256)]
length = None if "--fixed" in sys.argv else 400
IDS = tf.keras.preprocessing.sequence.pad_sequences(messages, length)  # Slow: 400 steps for 17 words


def input_fn() -> tf.data.Dataset:
    return tf.data.Dataset.from_tensor_slices(IDS).repeat().batch(32)


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    words = tf.gather(tf.get_variable("words", [1000, 64]), features)
    loss = tf.reduce_mean(tf.square(tf.reduce_max(tf.layers.conv1d(words, 128, 5), 1)))
    train = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


with tempfile.TemporaryDirectory() as folder:
    tf.estimator.Estimator(model_fn, folder).train(input_fn, steps=80)

# Recorded with: --skip 8 --count 2
