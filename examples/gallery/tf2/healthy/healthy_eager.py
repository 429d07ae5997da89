"""A model is trained eagerly, but its few ops are large, so a tf.function would gain nothing."""

import numpy as np
import tensorflow as tf

x = tf.constant(np.random.rand(1024, 768), tf.float32)
first, second = tf.Variable(tf.fill([768, 1024], 0.001)), tf.Variable(tf.fill([1024, 256], 0.001))

for _ in range(30):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(tf.matmul(tf.nn.relu(tf.matmul(x, first)), second)))
    for weights, gradient in zip([first, second], tape.gradient(loss, [first, second])):
        weights.assign_sub(0.01 * gradient)
print(float(loss))

# Recorded with: --skip 8 --every 12
