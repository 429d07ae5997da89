"""Rows are augmented one at a time, and a cache would freeze the noise. The fix uses every core."""

import common
import numpy as np
import tensorflow.compat.v1 as tf

SIGNALS = np.random.RandomState(0).rand(16, 32768).astype(np.float32)


def augment(signal: tf.Tensor) -> tf.Tensor:
    return tf.sort(signal + tf.random.uniform([]))[::128]


def main() -> None:
    options = common.start(__doc__, steps=50)
    dataset = tf.data.Dataset.from_tensor_slices(SIGNALS)
    if options.fixed:
        dataset = dataset.map(augment, num_parallel_calls=tf.data.experimental.AUTOTUNE)
    else:
        dataset = dataset.map(augment)  # Slow: one row at a time
    dataset = dataset.repeat().batch(8).prefetch(2)
    rows = tf.data.make_one_shot_iterator(dataset).get_next()

    hidden = tf.layers.dense(rows, 64, tf.nn.relu, name="encode")
    loss = tf.reduce_mean(tf.square(tf.layers.dense(hidden, 256, name="decode")))
    train = tf.train.GradientDescentOptimizer(0.01).minimize(loss)

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(options.steps):
            session.run(train)


if __name__ == "__main__":
    main()

# Recorded with: --skip 4 --every 20
