"""A ready-made Estimator on a prefetched dataset, with nothing to fix."""

import tempfile

import numpy as np
import tensorflow.compat.v1 as tf


def input_fn() -> tf.data.Dataset:
    rows, labels = np.random.rand(4, 512, 200).astype(np.float32), np.random.randint(5, size=(4, 512))
    return tf.data.Dataset.from_tensor_slices(({"row": rows}, labels)).repeat().prefetch(2)


def main() -> None:
    columns = [tf.feature_column.numeric_column("row", [200])]
    with tempfile.TemporaryDirectory() as folder:
        classifier = tf.estimator.DNNClassifier([768, 512], columns, folder, n_classes=5, optimizer="Adam")
        classifier.train(input_fn, steps=60)


if __name__ == "__main__":
    main()
