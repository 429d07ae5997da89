"""usage: blocks.py FOLDER. Records a tf.function that has run before, one that has not, and an eager loop."""

import sys
import time

import stepscope
import tensorflow as tf

weights, ones = tf.Variable(tf.ones([64, 64])), tf.ones([64, 64])


def pause(value):
    time.sleep(0.15)
    return value


@tf.function
def inner(value):
    return tf.numpy_function(pause, [tf.matmul(value, weights, name="product")], tf.float32, name="slow")


def step(value):
    return tf.cos(tf.identity(inner(tf.sin(value, name="before"))), name="after")


old, new = tf.function(step), tf.function(step)
old(ones)
for name, function in (("old", old), ("new", new)):
    with stepscope.record(sys.argv[1] + "/" + name, every=2):
        for _ in range(5):
            function(ones)
    function(ones)

with stepscope.record(sys.argv[1] + "/eager"):
    for _ in range(30):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.matmul(ones, weights))
        tape.gradient(loss, weights)
        for _ in range(400):
            weights.assign(tf.clip_by_value(weights, -1, 1))
