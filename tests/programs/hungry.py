"""Trains for ten steps, and then asks TensorFlow for more memory than there is, or is killed."""

import os
import signal
import sys

from common import started_session, tf

size = tf.placeholder(tf.int64, [])
hoard = tf.reduce_sum(tf.random.uniform([size, 2**20], name="hoard"))
session, _, train = started_session()
for _ in range(10):
    session.run([train, hoard], {size: 1})
if sys.argv[1] == "killed":
    os.kill(os.getpid(), signal.SIGKILL)
session.run([train, hoard], {size: 2**36})
