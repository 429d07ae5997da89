"""Discounted returns of an episode are added up by an unrolled loop, one scalar at a time."""

import numpy as np
import tensorflow.compat.v1 as tf

LENGTH = 800


def main() -> None:
    states = tf.placeholder(tf.float32, [LENGTH, 4])
    actions = tf.placeholder(tf.int32, [LENGTH])
    rewards = tf.placeholder(tf.float32, [LENGTH])
    totals = [tf.constant(0.0)]
    for moment in reversed(range(LENGTH)):
        totals.append(rewards[moment] + 0.999 * totals[-1])  # Slow: ops for every moment
    returns = tf.stack(totals[:0:-1])
    logits = tf.layers.dense(tf.layers.dense(states, 8, tf.tanh), 4)
    surprise = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=actions, logits=logits)
    train = tf.train.RMSPropOptimizer(1e-3).minimize(tf.reduce_mean(surprise * returns))

    episode = {
        states: np.random.rand(LENGTH, 4),
        actions: np.random.randint(4, size=LENGTH),
        rewards: np.random.randn(LENGTH),
    }
    with tf.train.MonitoredTrainingSession() as session:
        for _ in range(60):
            session.run(train, episode)


if __name__ == "__main__":
    main()
