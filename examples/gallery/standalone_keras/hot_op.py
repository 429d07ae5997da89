"""A metric sorts every score to keep the best five. The fix asks for only those five."""

import sys

import keras
import numpy as np
import tensorflow as tf


def best_five(_: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
    if "--fixed" in sys.argv:
        return tf.nn.top_k(scores, 5).values
    return tf.sort(scores, direction="DESCENDING")[:, :5]  # Slow: a full sort


model = keras.Sequential([keras.layers.Dense(6000, activation="softmax", input_shape=[32])])
model.compile("sgd", "sparse_categorical_crossentropy", [best_five])
model.fit(np.random.rand(3840, 32), np.random.randint(6000, size=3840), batch_size=64, verbose=0)

# Recorded with: --skip 8 --count 2
