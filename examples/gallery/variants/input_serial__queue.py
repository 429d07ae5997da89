"""One thread fills the queue, from slow storage. The fix uses several."""

import time

import common
import numpy as np
import tensorflow.compat.v1 as tf

RECORD = np.random.RandomState(0).rand(256).astype(np.float32)


def fetch() -> np.ndarray:
    time.sleep(0.003)  # Stands in for a request to an object store.
    return RECORD


def main() -> None:
    options = common.start(__doc__, steps=50)
    record = tf.reshape(tf.py_func(fetch, [], tf.float32), [256])
    rows = tf.train.batch([record], 8, num_threads=8 if options.fixed else 1)  # Slow: one thread reads

    hidden = tf.layers.dense(rows, 256, tf.nn.relu, name="encode")
    loss = tf.reduce_mean(tf.square(tf.layers.dense(hidden, 256, name="decode")))
    train = tf.train.GradientDescentOptimizer(0.01).minimize(loss)

    # A waiting py_func holds a thread, so the pool is larger than a small machine's default.
    with tf.Session(config=tf.ConfigProto(inter_op_parallelism_threads=8)) as session:
        session.run(tf.global_variables_initializer())
        coordinator = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(session, coordinator)
        for _ in range(options.steps):
            session.run(train)
        coordinator.request_stop()
        coordinator.join(threads)


if __name__ == "__main__":
    main()

# Recorded with: --skip 4 --every 20 --count 2
