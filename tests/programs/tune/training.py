"""usage: training.py INPUT STEPS. Trains from slow input, resuming from its checkpoint, and writes files of its own.

INPUT is `pure`, or `shared` for a reader that is right only when it is called for one element at a time.
"""

import json
import os
import sys
import time

import numpy as np
import tensorflow.compat.v1 as tf

ROWS = np.random.RandomState(0).rand(64, 8).astype(np.float32)
BUFFER = np.zeros(8, np.float32)


def pure(index):
    time.sleep(0.005)
    return ROWS[index]


def shared(index):
    np.copyto(BUFFER, ROWS[index])
    time.sleep(0.005)
    return BUFFER.copy()


read = {"pure": pure, "shared": shared}[sys.argv[1]]
tf.set_random_seed(0)
dataset = tf.data.Dataset.range(64).repeat().skip(3)
dataset = dataset.map(lambda index: tf.reshape(tf.py_func(read, [index], tf.float32), [8]))  # Serial
rows = tf.data.make_one_shot_iterator(dataset.batch(8).prefetch(1)).get_next()
loss = tf.reduce_mean(tf.square(tf.layers.dense(rows, 8) - rows))
step = tf.train.get_or_create_global_step()
train = tf.train.GradientDescentOptimizer(0.1).minimize(loss, step)
saver = tf.train.Saver(max_to_keep=1)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    if os.path.exists("model"):
        saver.restore(session, tf.train.latest_checkpoint("model"))
    if session.run(step) > 2:
        sys.exit("This resumed from a trial.")
    summaries = tf.summary.FileWriter("model", session.graph)
    for _ in range(int(sys.argv[2])):
        session.run(train)
    saver.save(session, "model/weights", step)
    assert tf.train.latest_checkpoint("model") == f"model/weights-{session.run(step)}"
    with open("log.txt", "a") as log:
        log.write("a run\n")
    print(json.dumps(session.run(tf.trainable_variables()[0]).tolist()))
