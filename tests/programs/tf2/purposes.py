"""A loop of each purpose, and then a short fit and a longer loop of model.predict. Prints that loop's seconds."""

import time

import numpy as np
import tensorflow as tf

weights, batch = tf.Variable(tf.ones([8, 8])), tf.ones([4, 8])


@tf.function
def update(x):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(x @ weights)
    weights.assign(weights - 0.01 * tape.gradient(loss, weights))


@tf.function
def measure(x):
    return tf.reduce_mean(x @ weights)


@tf.function
def outputs(x):
    return x @ weights


@tf.function
def other(x):
    return tf.sort(x)


for _ in range(3):
    update(batch)  # train
    measure(batch)  # evaluate
    outputs(batch)  # predict
    other(batch)  # calls
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(batch @ weights)
    tape.gradient(loss, weights)  # train

model = tf.keras.Sequential([tf.keras.Input([256]), tf.keras.layers.Dense(256), tf.keras.layers.Dense(1)])
model.compile("adam", "mse")
model.fit(np.ones([6400, 256], "f"), np.ones([6400, 1], "f"), batch_size=64, verbose=0)
began = time.perf_counter()
for _ in range(60):
    model.predict(np.ones([1, 256], "f"), verbose=0)
print(time.perf_counter() - began)
