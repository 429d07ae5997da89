"""A tagger reports its edit distance through a Python function that runs in every training step."""

import tensorflow.compat.v1 as tf


def edit_distance(guesses: tf.Tensor, truths: tf.Tensor) -> float:
    total = 0
    for guess, truth in zip(guesses.numpy().tolist(), truths.numpy().tolist()):
        row = list(range(len(truth) + 1))
        for i, a in enumerate(guess, 1):
            above, row = row, [i]
            for j, b in enumerate(truth):
                row.append(min(above[j] + (a != b), above[j + 1] + 1, row[j] + 1))
        total += row[-1]
    return float(total)


def main() -> None:
    frames = tf.random_normal([32, 48, 40])
    tags = tf.random_uniform([32, 48], maxval=20, dtype=tf.int64)
    hidden = tf.layers.conv1d(frames, 96, 5, padding="same", activation=tf.nn.relu)
    logits = tf.layers.dense(hidden, 20)
    train = tf.train.AdamOptimizer().minimize(tf.losses.sparse_softmax_cross_entropy(tags, logits))
    distance = tf.py_function(edit_distance, [tf.argmax(logits, 2), tags], tf.float32)  # Slow: a metric in Python
    with tf.train.MonitoredTrainingSession() as session:
        for _ in range(60):
            session.run([train, distance])


if __name__ == "__main__":
    main()
