"""A small convolutional network, whose ops TensorFlow renames and fuses if oneDNN is on."""

import tensorflow as tf

SHAPES = [[3, 3, 4, 16], [16], [3, 3, 16, 8], [8], [128, 10], [10]]
first, first_bias, second, second_bias, last, last_bias = weights = [tf.Variable(tf.ones(one) / 100) for one in SHAPES]


@tf.function
def train(images):
    with tf.GradientTape() as tape:
        hidden = tf.nn.conv2d(images, first, 1, "SAME", name="first")
        hidden = tf.nn.relu(tf.nn.bias_add(hidden, first_bias))
        hidden = tf.nn.max_pool2d(hidden, 2, 2, "VALID", name="pool")
        hidden = tf.nn.conv2d(hidden, second, 1, "SAME", name="second")
        hidden = tf.nn.bias_add(hidden, second_bias)
        logits = tf.matmul(tf.reshape(hidden, [-1, 128]), last, name="last")
        loss = tf.reduce_sum(tf.nn.bias_add(logits, last_bias) ** 2)
    return tape.gradient(loss, weights)


for _ in range(20):
    train(tf.ones([6, 8, 8, 4]))
