"""A program ported with compat.v1 adds ops in each step to lower its rate. The fix builds them once, and feeds them."""

import sys

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
images = tf.placeholder(tf.float32, [256, 784])
loss = tf.reduce_mean(tf.square(images @ tf.get_variable("weights", [784, 512])))
rate = tf.Variable(0.01, trainable=False)
train = tf.train.GradientDescentOptimizer(rate).minimize(loss)
new_rate = tf.placeholder(tf.float32, [])
set_rate = tf.assign(rate, new_rate)

feed = {images: np.random.rand(256, 784).astype(np.float32)}
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for step in range(100):
        if "--fixed" in sys.argv:
            session.run(set_rate, {new_rate: 0.01 * 0.99**step})
        else:
            session.run(tf.assign(rate, 0.01 * 0.99**step))  # Slow: new ops in every step
        session.run(train, feed)

# Recorded with: --skip 8 --count 2
