"""Each member of an ensemble is made to wait for the one before. The fix drops the control dependencies."""

import sys
import tempfile
from typing import List

import tensorflow.compat.v1 as tf

FIXED = "--fixed" in sys.argv


def input_fn() -> tf.data.Dataset:
    return tf.data.Dataset.from_tensors(tf.random.uniform([256, 512])).repeat()


def model_fn(features: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    votes: List[tf.Tensor] = []
    for _ in range(4):
        with tf.control_dependencies([] if FIXED else votes[-1:]):  # Slow: a needless order
            votes.append(tf.layers.dense(tf.layers.dense(features, 1024, tf.nn.relu), 256, tf.nn.softmax))
    return tf.estimator.EstimatorSpec(mode, loss=tf.reduce_max(tf.add_n(votes)))


with tempfile.TemporaryDirectory() as folder:
    threads = tf.ConfigProto(inter_op_parallelism_threads=2, intra_op_parallelism_threads=1)
    config = tf.estimator.RunConfig(folder, session_config=threads)
    tf.estimator.Estimator(model_fn, config=config).evaluate(input_fn, steps=100)

# Recorded with: --skip 8 --every 30
