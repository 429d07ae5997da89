"""Keeps 1 MB in each of 150 iterations, beside a large temporary, in the way that argv[1] names."""

import sys
import time

import numpy as np
import tensorflow as tf

FLOATS = 250000
sort, kept = sys.argv[1], []
square = tf.ones([300, 300])


@tf.function
def step():
    return tf.reduce_sum(square @ square) + tf.random.uniform([FLOATS])


rows = tf.data.Dataset.range(150).map(lambda i: tf.fill([FLOATS], tf.cast(i, tf.float32)))
batches = iter(rows.prefetch(2)) if sort == "batches" else None
for _ in range(150):
    float(tf.reduce_sum(tf.ones([20 * FLOATS])))
    if sort == "eager":
        time.sleep(0.01)  # With no steps, memory is read by the clock, and a fast machine would get too few readings.
        kept.append(tf.fill([FLOATS], 2.0))  # An eager tensor
    elif sort == "results":
        kept.append(step())  # A function's result
    elif sort == "numpy":
        step()
        kept.append(np.ones(FLOATS, np.float32))  # An array
    elif sort == "batches":
        kept.append(next(batches))  # A batch
        step()
    else:
        step()
