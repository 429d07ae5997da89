"""A training loop around a tf.function, which waits for its input."""

import time

import numpy as np
import tensorflow as tf


def load(batch):
    time.sleep(0.2)
    return batch


class Model(tf.Module):
    def __init__(self):
        self.first, self.second = tf.Variable(tf.ones([64, 256]) / 64), tf.Variable(tf.ones([256, 8]) / 256)

    @tf.function
    def forward(self, batch):
        hidden = tf.matmul(batch, self.first, name="hidden")
        return tf.matmul(tf.tanh(hidden), self.second, name="last")

    @tf.function
    def train(self, batch):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(self.forward(batch), name="squared"))
        for variable, gradient in zip(self.trainable_variables, tape.gradient(loss, self.trainable_variables)):
            variable.assign_sub(0.01 * gradient)
        return loss


model = Model()
dataset = tf.data.Dataset.from_tensor_slices(np.ones([640, 64], "float32")).batch(32)
dataset = dataset.map(lambda batch: tf.ensure_shape(tf.numpy_function(load, [batch], tf.float32), [32, 64]))
for batch in dataset:
    model.train(batch)
