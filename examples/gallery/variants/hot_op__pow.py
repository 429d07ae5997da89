"""An activation takes a cube with tf.pow. The fix multiplies."""

import common
import numpy as np
import tensorflow.compat.v1 as tf


def main() -> None:
    options = common.start(__doc__, steps=150)
    inputs = tf.placeholder(tf.float32, [512, 64], name="inputs")
    hidden = tf.layers.dense(inputs, 1024, name="hidden")
    if options.fixed:
        cubes = hidden * hidden * hidden
    else:
        cubes = tf.pow(hidden, 3)  # Slow: a general power for each element
    outputs = tf.layers.dense(hidden + 0.05 * cubes, 10, name="outputs")

    feed = {inputs: np.random.rand(512, 64).astype(np.float32)}
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(options.steps):
            session.run(outputs, feed)


if __name__ == "__main__":
    main()

# Recorded with: --skip 8 --every 50
