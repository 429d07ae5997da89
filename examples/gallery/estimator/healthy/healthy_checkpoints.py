"""An Estimator with its default settings trains and evaluates once. There is nothing to fix."""

import tempfile

import tensorflow.compat.v1 as tf


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    loss = tf.reduce_mean(tf.square(tf.layers.dense(features, 512)))
    train = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    for variable in tf.trainable_variables():
        tf.summary.histogram(variable.op.name, variable)
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


def input_fn() -> tf.data.Dataset:
    return tf.data.Dataset.from_tensors(tf.random.uniform([256, 784])).repeat()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        estimator = tf.estimator.Estimator(model_fn, folder)
        estimator.train(input_fn, steps=220)
        estimator.evaluate(input_fn, steps=40)


if __name__ == "__main__":
    main()

# Recorded with: --skip 8 --count 2
