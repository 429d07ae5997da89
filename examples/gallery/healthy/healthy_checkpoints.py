"""A loop with a few checkpoints, summaries and evaluations, and nothing to fix."""

import tempfile

import common
import numpy as np
import tensorflow.compat.v1 as tf


def main() -> None:
    options = common.start(__doc__, steps=400, has_fix=False)
    images = tf.placeholder(tf.float32, [None, 784], name="images")
    labels = tf.placeholder(tf.int64, [None], name="labels")
    hidden = tf.layers.dense(images, 512, tf.nn.relu, name="hidden")
    loss = tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(hidden, 10, name="logits"))
    train = tf.train.GradientDescentOptimizer(0.01).minimize(loss)
    pictures = np.random.rand(4096, 784).astype(np.float32)
    classes = np.random.randint(10, size=4096)
    batches = [{images: pictures[i : i + 256], labels: classes[i : i + 256]} for i in range(0, 4096, 256)]
    for variable in tf.trainable_variables():
        tf.summary.histogram(variable.op.name, variable)
    summaries = tf.summary.merge_all()
    saver = tf.train.Saver()
    with tf.Session() as session, tempfile.TemporaryDirectory() as folder, tf.summary.FileWriter(folder) as writer:
        session.run(tf.global_variables_initializer())
        for step in range(options.steps):
            results = session.run([train] if step % 50 else [train, summaries], batches[step % 16])
            if step % 50 == 0:
                writer.add_summary(results[1], step)
            if step % 80 == 0:
                session.run(loss, {images: pictures, labels: classes})
                saver.save(session, folder + "/model", step)


if __name__ == "__main__":
    main()

# Recorded with: --skip 50 --every 150
