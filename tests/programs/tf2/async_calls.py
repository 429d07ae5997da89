"""usage: async_calls.py WAIT. Calls return before their ops end, as on a GPU. The loop waits for them, or sleeps."""

import sys
import time

import numpy as np
import tensorflow as tf

tf.config.experimental.set_synchronous_execution(False)
total = tf.Variable(0.0)


def slowly(value):
    time.sleep(0.03)
    return value


@tf.function
def step():
    return tf.numpy_function(slowly, [total.assign_add(1.0)], tf.float32, name="slow")


@tf.function
def check(value):
    return tf.debugging.check_numerics(value, "bad")


wait = {
    "float": lambda loss: float(loss),
    "asarray": lambda loss: np.asarray(loss),
    "compare": lambda loss: bool(loss < 0),
    "python": lambda loss: time.sleep(0.09),
}[sys.argv[1]]
for _ in range(24):
    wait(step())
print(float(total))

for value in (1.0, 2.0, np.nan):  # The third call of a kind is traced.
    check(tf.constant(value))
try:
    tf.test.experimental.sync_devices()
except tf.errors.InvalidArgumentError:
    print("failed")
