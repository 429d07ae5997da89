"""A hook feeds a table of word vectors in every step. The fix feeds it once, into a variable."""

import sys
import tempfile

import numpy as np
import tensorflow.compat.v1 as tf

FIXED = "--fixed" in sys.argv
VECTORS = np.ones((40000, 256), np.float32)


def input_fn() -> tf.data.Dataset:
    return tf.data.Dataset.from_tensors(np.random.randint(len(VECTORS), size=(256, 8))).repeat()


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    fed = tf.placeholder(tf.float32, VECTORS.shape, name="vectors")  # Slow: 41 MB that never change
    table = tf.Variable(fed, trainable=False) if FIXED else fed
    loss = tf.reduce_mean(tf.square(tf.layers.dense(tf.reduce_mean(tf.gather(table, features), 1), 256)))
    train = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    if FIXED:
        scaffold = tf.train.Scaffold(init_feed_dict={fed: VECTORS})
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train, scaffold=scaffold)
    hook = tf.train.FeedFnHook(lambda: {fed: VECTORS})
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train, training_hooks=[hook])


with tempfile.TemporaryDirectory() as folder:
    tf.estimator.Estimator(model_fn, folder).train(input_fn, steps=60)

# Recorded with: --skip 8 --every 25
