"""One iterator, initialised for each pass. Some passes stop early. It prints what each gives, and the cache's files."""

import json
import os
import sys
import tempfile

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
tf.set_random_seed(3)
READING, WRITING = os.pipe()  # Notes calls where no change can see it.


def fetch(row):
    os.write(WRITING, b".")
    return row + row


def rows_through(function):
    rows = tf.data.Dataset.from_tensor_slices(np.arange(12, dtype=np.float32)).shuffle(5)
    return rows.map(lambda row: tf.reshape(tf.py_func(function, [row], tf.float32), []))  # Restarted


first, rows = rows_through(lambda row: -row), rows_through(fetch)
once = first.map(lambda row: row + 1)
iterator, other = tf.data.make_initializable_iterator(rows), tf.data.make_initializable_iterator(once)
element, found = iterator.get_next(), []
with tf.Session() as session:
    session.run(other.initializer)
    for length in map(int, sys.argv[1:]):
        session.run(iterator.initializer)
        found.append([])
        try:
            while len(found[-1]) < length:
                found[-1].append(float(session.run(element)))
        except tf.errors.OutOfRangeError:
            pass
files = [name for _, _, names in os.walk(tempfile.gettempdir()) for name in names if name.endswith(".index")]
print(json.dumps({"found": found, "visits": len(os.read(READING, 4096)), "files": len(files)}), flush=True)
if "DIE" in os.environ:
    os.kill(os.getpid(), 9)
