"""Feeds sequences of 4, 8 and 12 steps in several forms, and arrays that only look like them."""

import numpy as np
import tensorflow.compat.v1 as tf

LENGTHS = np.array([4, 8, 12] * 4)
IS_USED = np.arange(50) < LENGTHS[:, None]
IDS = np.where(IS_USED, np.random.randint(1, 99, size=IS_USED.shape), 0)
GIVEN = {
    "after": IDS,
    "before": IDS[:, ::-1],
    "other_filler": np.where(IS_USED, IDS, 100),
    "listed": IDS.tolist(),
    "frames": np.random.rand(12, 50, 3) * IS_USED[:, :, None],
    "tight": IDS[:, :12].repeat(2, axis=1),
    "one_hot": np.eye(50)[LENGTHS],
    "zeros": np.zeros([12, 50]),
}

fed = tf.placeholder(tf.float32)
with tf.Session() as session:
    for name, value in GIVEN.items():
        total = tf.reduce_sum(fed, name=name)
        for _ in range(8):
            session.run(total, {fed: value})
    total = tf.reduce_sum(fed, name="by_batch")
    for width in range(30, 38):
        session.run(total, {fed: IDS[:, :width]})
