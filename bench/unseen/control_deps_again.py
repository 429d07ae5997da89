"""Two unrelated models are trained in one step, and the second waits for the update of the first."""

import tensorflow.compat.v1 as tf


def train_autoencoder(name: str) -> tf.Operation:
    with tf.variable_scope(name):
        images = tf.random_uniform([16, 24, 24, 8])
        code = tf.layers.conv2d(images, 48, 3, padding="same", activation=tf.nn.relu)
        loss = tf.losses.mean_squared_error(images, tf.layers.conv2d(code, 8, 3, padding="same"))
        return tf.train.MomentumOptimizer(0.01, 0.9).minimize(loss)


def main() -> None:
    day = train_autoencoder("day")
    with tf.control_dependencies([day]):  # Slow: the models share nothing
        night = train_autoencoder("night")
    config = tf.ConfigProto(inter_op_parallelism_threads=2, intra_op_parallelism_threads=1)
    with tf.train.MonitoredTrainingSession(config=config) as session:
        for _ in range(60):
            session.run(night)


if __name__ == "__main__":
    main()
