"""Feature maps are normalised by separate ops. The fix uses the fused one."""

import sys

import tensorflow as tf

FIXED = "--fixed" in sys.argv
filters = tf.Variable(tf.random.normal([3, 3, 3, 32]))
scale, offset = tf.Variable(tf.ones([32])), tf.Variable(tf.zeros([32]))


def normalise(maps: tf.Tensor) -> tf.Tensor:
    if FIXED:
        return tf.compat.v1.nn.fused_batch_norm(maps, scale, offset)[0]
    return tf.nn.batch_normalization(maps, *tf.nn.moments(maps, [0, 1, 2]), offset, scale, 1e-3)  # Slow: many passes


@tf.function  # type: ignore[untyped-decorator]
def train(images: tf.Tensor) -> None:
    variables = [filters, scale, offset]
    with tf.GradientTape() as tape:
        loss = tf.nn.l2_loss(tf.nn.relu(normalise(tf.nn.conv2d(images, filters, 1, "SAME"))))
    for variable, gradient in zip(variables, tape.gradient(loss, variables)):
        variable.assign_sub(1e-8 * gradient)


batch = tf.random.uniform([32, 32, 32, 3])
for _ in range(100):
    train(batch)

# Recorded with: --skip 8 --every 40
