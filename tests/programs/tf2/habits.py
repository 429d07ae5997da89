"""usage: habits.py FOLDER. Many ways to use TensorFlow 2. It prints all that it can notice."""

import glob
import random
import sys
import threading
import time
import traceback

import numpy as np
import tensorflow as tf

tf.random.set_seed(1)
random.seed(1)
weights = tf.Variable(tf.random.normal([96, 96]) / 10)
ones = tf.ones([96, 96])
count = tf.Variable(0)


def functions_in(error):
    return [frame.name for frame in traceback.extract_tb(error.__traceback__)]


def pause(value):
    time.sleep(0.15)
    return value


@tf.function
def chain(value):
    slow = tf.numpy_function(pause, [value], tf.float32, stateful=False, name="slow")
    aside = tf.sin(value, name="aside")
    return tf.add(tf.cos(slow, name="after"), aside, name="joined")


@tf.function
def looped(value):
    for _ in tf.range(3):
        value = tf.matmul(value, weights, name="again")
    if value[0, 0] < 1e9:
        value = tf.tanh(value, name="taken")
    return tf.reduce_sum(value + tf.random.uniform([96, 96], seed=2))


@tf.function(jit_compile=True)
def compiled(value):
    product = tf.matmul(value, weights, name="product")
    return tf.reduce_sum(tf.tanh(product))


@tf.function
def around(value):
    return tf.sqrt(tf.abs(compiled(value)))


@tf.function(experimental_attributes={"_noinline": True})
def kept_apart(value):
    for _ in tf.range(3):
        value = tf.matmul(value, weights, name="within")
    return value


@tf.function
def apart(value):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(kept_apart(value))
    return tape.gradient(loss, weights)[0, 0] + tf.cast(count, tf.float32)


@tf.function
def scaled(value, rate):
    time.sleep(0.3)  # Only while it is traced.
    return value * rate


@tf.function
def padded(sequence):
    time.sleep(0.3)
    return tf.reduce_sum(sequence)


def made_anew(value):
    time.sleep(0.3)
    return -value


@tf.function
def checked(value):
    return tf.debugging.check_numerics(tf.math.log(value), "bad")


@tf.function
def misshapen(value):
    return looped(value[0])


keys = iter(range(100))


@tf.function
def keyed():
    """As tf.distribute numbers its collectives. Workers that disagree on the number wait for each other for ever."""
    graph = tf.compat.v1.get_default_graph()
    return graph.capture_call_time_value(lambda: tf.constant(next(keys)), tf.TensorSpec([], tf.int32)) + 0


print([int(keyed()) for _ in range(6)])
for _ in range(8):
    chain(ones)
    print(float(looped(ones)), float(compiled(ones)), float(around(ones)), float(apart(ones)))
for index in range(6):
    try:
        checked(tf.constant(1.0 if index < 2 else -1.0))
    except tf.errors.InvalidArgumentError as error:
        # TensorFlow loses frames of the op's stack at random, so they cannot be compared.
        print(error.message.splitlines()[-2:], "stepscope_recorder" in str(error), functions_in(error))
try:
    misshapen(ones)
except ValueError as error:
    print(error, functions_in(error))
signature = tf.function(tf.nn.softmax).get_concrete_function(ones)
for _ in range(4):
    signature(ones)

for _ in range(6):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.matmul(ones, weights))
    print(float(tape.gradient(loss, weights)[0, 0]))


@tf.function
def watched(value):
    return tf.exp(value, name="seen")


def start_profiler():
    thread = threading.Thread(target=tf.profiler.experimental.start, args=[sys.argv[1]])
    thread.start()
    thread.join()


@tf.function
def interrupted(index):
    return tf.numpy_function(lambda index: np.float32(index == 2 and start_profiler() is None), [index], tf.float32)


for index in range(3):
    interrupted(tf.constant(index))
for index in range(12):
    watched(ones)
    if index == 3:
        tf.profiler.experimental.stop()
print(len(glob.glob(sys.argv[1] + "/**/*.xplane.pb", recursive=True)))

with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    legacy = tf.matmul(tf.random.uniform([8, 8], seed=3), tf.ones([8, 8]), name="legacy")
    for _ in range(6):
        print(session.run(legacy)[0, 0])

for index in range(6):
    scaled(ones, rate=index / 4)
    padded(tf.ones([index + 1]))
    tf.function(made_anew)(ones)
print(float(tf.random.uniform([])), random.random())
