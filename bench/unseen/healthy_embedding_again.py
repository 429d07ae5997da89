"""A language model with large embedding tables and sparse updates, with nothing to fix."""

import numpy as np
import tensorflow.compat.v1 as tf

WORDS = 100000


def main() -> None:
    windows = tf.data.Dataset.from_tensor_slices(np.random.randint(WORDS, size=(32, 512, 5))).repeat().prefetch(2)
    window = tf.data.make_one_shot_iterator(windows).get_next()
    context = tf.reshape(tf.nn.embedding_lookup(tf.get_variable("inputs", [WORDS, 128]), window[:, :4]), [512, 512])
    hidden = tf.layers.dense(tf.layers.dense(context, 768, tf.nn.relu), 128)
    weights, biases = tf.get_variable("outputs", [WORDS, 128]), tf.get_variable("biases", [WORDS])
    loss = tf.reduce_mean(tf.nn.sampled_softmax_loss(weights, biases, window[:, 4:], hidden, 256, WORDS))
    train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
    with tf.train.MonitoredTrainingSession() as session:
        for _ in range(60):
            session.run(train)


if __name__ == "__main__":
    main()
