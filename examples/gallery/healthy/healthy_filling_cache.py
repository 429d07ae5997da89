"""Steps wait for their input in the first epoch, while a cache fills."""

import common
import numpy as np
import tensorflow.compat.v1 as tf

SIGNALS = np.random.RandomState(0).rand(640, 256).astype(np.float32)


def features(signal: tf.Tensor) -> tf.Tensor:
    distances = tf.abs(signal[:, None] - signal)
    return tf.reduce_mean(tf.lgamma(distances + 1), 0)


def main() -> None:
    options = common.start(__doc__, steps=100, has_fix=False)
    dataset = tf.data.Dataset.from_tensor_slices(SIGNALS).map(features, num_parallel_calls=2)
    dataset = dataset.cache().batch(32).repeat().prefetch(2)
    rows = tf.data.make_one_shot_iterator(dataset).get_next()

    hidden = tf.layers.dense(rows, 4096, tf.nn.relu, name="encode")
    loss = tf.reduce_mean(tf.square(tf.layers.dense(hidden, 256, name="decode")))
    train = tf.train.GradientDescentOptimizer(0.01).minimize(loss)

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(options.steps):
            session.run(train)


if __name__ == "__main__":
    main()

# Recorded with: --skip 4 --every 40
