"""Keras on TensorFlow 2: a fit that waits for its input, then evaluate, predict, and several steps in each call."""

import time

import keras
import numpy as np
import tensorflow as tf


def load(batch):
    time.sleep(0.2)
    return batch


def read(features, labels):
    return tf.ensure_shape(tf.numpy_function(load, [features], tf.float32), [None, 64]), labels


keras.utils.set_random_seed(1)
features, labels = np.random.rand(640, 64).astype("float32"), np.random.rand(640, 1).astype("float32")
dataset = tf.data.Dataset.from_tensor_slices((features, labels)).batch(32)
slow = dataset.map(read)
model = keras.Sequential(
    [
        keras.Input([64]),
        keras.layers.Dense(512, activation="relu", name="hidden"),
        keras.layers.Dense(1, name="last"),
    ]
)
model.compile("sgd", "mse")
model.fit(slow, verbose=0, shuffle=False)
model.evaluate(dataset, verbose=0)
model.predict(features, verbose=0)
model.compile("sgd", "mse", steps_per_execution=4)
model.fit(dataset, verbose=0, shuffle=False)
print(model.count_params())
