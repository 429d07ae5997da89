"""Trains for 100 steps with one sort of leak, of 256 KiB or 3 nodes a step, or with its repaired twin."""

import functools
import sys

from common import np, started_session, tf
from tensorflow.python.ops import lookup_ops

FLOATS = 65536
sort, fixed = sys.argv[1], sys.argv[2:] == ["--fixed"]
block = tf.random.uniform([FLOATS], name="block")
kept, extra = [], []

if sort == "queue":
    queue = tf.FIFOQueue(1000, tf.float32, [FLOATS], name="backlog")
    extra = [queue.enqueue(block)] + ([queue.dequeue()] if fixed else [])
elif sort == "bounded-queue":
    queue = tf.FIFOQueue(60, tf.float32, [FLOATS])
    extra = [tf.cond(queue.size() < 60, lambda: queue.enqueue(block), tf.no_op)]
elif sort == "variable":
    history = tf.Variable(tf.zeros([FLOATS]), trainable=False, validate_shape=False, name="history")
    extra = [tf.assign(history, block if fixed else tf.concat([history, block], 0), validate_shape=False).op]
elif sort == "handles":
    extra = [tf.get_session_handle(block, name="keep")]
elif sort == "table":
    table = lookup_ops.MutableHashTable(tf.int64, tf.float32, [0.0] * 1024)
    keys = tf.random.uniform([64], 0, 64 if fixed else 2**60, tf.int64)
    extra = [table.insert(keys, tf.reshape(block, [64, 1024]), name="remember")]
elif sort == "fetched":
    extra = [block]
elif sort == "shuffle":
    rows = tf.data.Dataset.range(10**6).map(lambda i: tf.fill([FLOATS], 1.0 + tf.cast(i, tf.float32))).shuffle(200)
    extra = [tf.data.make_one_shot_iterator(rows).get_next()]

session, loss, train = started_session()
for _ in range(100):
    results = session.run([*extra, train])
    if sort == "graph" and not fixed:
        session.run(tf.square(loss * 2))
    elif sort == "handles" and fixed:
        results[0].delete()
    elif sort in ("handles", "fetched") and not fixed:
        kept.append(results[0])
    elif sort == "python" and not fixed:
        kept.append(np.ones(FLOATS, np.float32))
    elif sort == "objects" and not fixed:
        kept.append(functools.reduce(lambda chain, _: (chain,), range(4096), ()))
print("done")
