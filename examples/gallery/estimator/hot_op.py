"""A loss sorts every score to keep the ten hardest. The fix asks for only those ten."""

import sys
import tempfile

import tensorflow.compat.v1 as tf

FIXED = "--fixed" in sys.argv


def input_fn() -> tf.data.Dataset:
    return tf.data.Dataset.from_tensors(tf.random.uniform([64, 32])).repeat()


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    scores = tf.layers.dense(features, 8000)
    if FIXED:
        hardest = tf.nn.top_k(scores, 10).values
    else:
        hardest = tf.sort(scores, direction="DESCENDING")[:, :10]  # Slow: a full sort
    loss = tf.reduce_mean(hardest)
    train = tf.train.GradientDescentOptimizer(0.001).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


with tempfile.TemporaryDirectory() as folder:
    tf.estimator.Estimator(model_fn, folder).train(input_fn, steps=60)

# Recorded with: --skip 8 --count 2
