"""A contrastive model appends every batch of codes to a variable, of which it only reads the end."""

import tensorflow.compat.v1 as tf


def main() -> None:
    inputs = tf.random_uniform([256, 512])
    codes = tf.layers.dense(tf.layers.dense(inputs, 512, tf.nn.relu), 512, tf.tanh)
    bank = tf.Variable(tf.zeros([256, 512]), trainable=False, validate_shape=False, use_resource=False, name="bank")
    negatives = tf.reshape(bank[-256:], [256, 512])
    loss = tf.reduce_mean(tf.reduce_logsumexp(tf.matmul(codes, negatives, transpose_b=True), axis=1))
    train = tf.train.GradientDescentOptimizer(1e-3).minimize(loss)
    with tf.control_dependencies([train]):
        append = tf.assign(bank, tf.concat([bank, codes], 0), validate_shape=False)  # Slow: the bank only grows
    with tf.train.MonitoredTrainingSession() as session:
        for _ in range(100):
            session.run(append.op)


if __name__ == "__main__":
    main()
