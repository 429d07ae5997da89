"""A tf.function is called for each row. The fix calls it once."""

import sys

import numpy as np
import tensorflow as tf

rows = np.random.rand(2400, 64).astype(np.float32)
weights = tf.Variable(tf.ones([64, 16]))
score = tf.function(lambda batch: tf.nn.softmax(tf.matmul(batch, weights)))

if "--fixed" in sys.argv:
    scores = score(np.stack(rows)).numpy()
else:
    scores = [score(row[None]).numpy()[0] for row in rows]  # Slow: a call for each row
print(np.mean(scores))

# Recorded with: --skip 8 --every 2000
