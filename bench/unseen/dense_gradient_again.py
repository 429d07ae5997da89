"""A matrix factorisation penalises its whole table of items, which makes the gradient of the table dense."""

import tempfile
from typing import Dict, Tuple

import numpy as np
import tensorflow.compat.v1 as tf

USERS, ITEMS = 2000, 150000


def input_fn() -> tf.data.Dataset:
    pairs = {"user": np.random.randint(USERS, size=(16, 512)), "item": np.random.randint(ITEMS, size=(16, 512))}
    data: Tuple[object, object] = (pairs, np.random.rand(16, 512).astype(np.float32))
    return tf.data.Dataset.from_tensor_slices(data).repeat().prefetch(2)


def model_fn(features: Dict[str, tf.Tensor], labels: tf.Tensor, mode: str) -> tf.estimator.EstimatorSpec:
    users, items = tf.get_variable("users", [USERS, 32]), tf.get_variable("items", [ITEMS, 32])
    ratings = tf.reduce_sum(tf.gather(users, features["user"]) * tf.gather(items, features["item"]), axis=1)
    loss = tf.losses.mean_squared_error(labels, ratings)
    loss += 1e-4 * tf.nn.l2_loss(items)  # Slow: touches every row
    train = tf.train.AdagradOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        tf.estimator.Estimator(model_fn, folder).train(input_fn, steps=60)


if __name__ == "__main__":
    main()
