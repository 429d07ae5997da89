"""Pipelines that some changes fit and others must not touch. It prints what each gives, and how it was made."""

import itertools
import json
import os
import sys
import time

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
if "in-sessions" in sys.argv:
    v1.disable_v2_behavior()
v1.set_random_seed(3)
Dataset = tf.data.Dataset
ROWS = np.arange(48, dtype=np.float32).reshape(12, 4)
counter, seen = itertools.count(), []
READING, WRITING = os.pipe()  # Notes calls where no change can see it.


def fetch(row):
    os.write(WRITING, b"(")
    time.sleep(0.005 * (1 + int(row[0]) % 3))
    os.write(WRITING, b")")
    return row * 2


def load(row):
    return tf.reshape(tf.numpy_function(fetch, [row], tf.float32), [4])


def number(row):
    return np.float32(next(counter))


def note(row):
    seen.append(row[0])
    return row


def shift(row):
    return row + offset


def scale(row):
    print("tracing scale")
    return tf.clip_by_value(row / 7 - 1, -0.5, 3), tf.one_hot(tf.cast(row, tf.int32), 3)


def centre(row):
    return row - tf.reduce_mean(row)


def noisy(row):
    return row + tf.random.uniform([])


def elements_of(dataset):
    if tf.executing_eagerly():
        return [tf.nest.map_structure(lambda part: part.numpy().tolist(), element) for element in dataset]
    element, found = v1.data.make_one_shot_iterator(dataset).get_next(), []
    with v1.Session() as session:
        while True:
            try:
                found.append(tf.nest.map_structure(np.ndarray.tolist, session.run(element)))
            except tf.errors.OutOfRangeError:
                return found


def loaded():
    dataset = Dataset.from_tensor_slices(ROWS).shuffle(5).repeat(3)
    dataset = dataset.map(load)  # Python
    return dataset.batch(4)  # Last


def listed():
    dataset = Dataset.list_files("*.py").map(lambda name: tf.strings.length(tf.io.read_file(name)))  # Files
    return dataset.repeat(4).padded_batch(4, []).prefetch(1)


def scaled():
    dataset = Dataset.from_tensor_slices(ROWS).map(scale).shuffle(5)
    return dataset.batch(5).prefetch(1)  # Elementwise


def centred():
    dataset = Dataset.from_tensor_slices(ROWS).shuffle(5).map(centre).repeat(2)
    return dataset.batch(4).prefetch(1)  # Of each row


def augmented():
    dataset = Dataset.from_tensor_slices(ROWS).map(noisy)  # Random
    return dataset.batch(4).prefetch(1)


def numbered():
    dataset = Dataset.from_tensor_slices(ROWS).map(lambda row: tf.numpy_function(number, [row], tf.float32))  # State
    return dataset.repeat(2).batch(4).prefetch(1)


def noted():
    dataset = Dataset.from_tensor_slices(ROWS).map(lambda row: tf.numpy_function(note, [row], tf.float32))  # In place
    return dataset.batch(4).prefetch(1)


def shifted():
    dataset = Dataset.from_tensor_slices(ROWS).map(lambda row: tf.numpy_function(shift, [row], tf.float32))  # Global
    return dataset.batch(4).prefetch(1)


for offset in np.float32([1]):  # noqa: B007
    elements_of(shifted())
found = {make.__name__: elements_of(make()) for make in (loaded, listed, scaled, centred, augmented, numbered, noted)}
later = tf.random.uniform([2])
found["later"] = [later.numpy().tolist()] if tf.executing_eagerly() else [later.name, v1.Session().run(later).tolist()]
calls = os.read(READING, 4096)
print(json.dumps({"found": found, "visits": len(calls) // 2, "overlaps": b"((" in calls}))
