"""What the test programs share. They run on real TensorFlow, and know nothing of stepscope."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.logging.set_verbosity(tf.logging.ERROR)
RANDOM = np.random.RandomState(0)
FEATURES = RANDOM.rand(64, 8).astype(np.float32)
TARGETS = RANDOM.rand(64, 1).astype(np.float32)
PARAMETERS = 8 * 16 + 16 + 16 + 1


def model(features, targets, global_step=None):
    """Dropout makes the loss depend on TensorFlow's random state."""
    tf.set_random_seed(1)
    hidden = tf.layers.dense(features, 16, tf.nn.relu, name="hidden")
    output = tf.layers.dense(tf.nn.dropout(hidden, rate=0.5), 1, name="output")
    loss = tf.losses.mean_squared_error(targets, output)
    return output, loss, tf.train.GradientDescentOptimizer(0.05).minimize(loss, global_step)


def dataset():
    return tf.data.Dataset.from_tensor_slices((FEATURES, TARGETS)).shuffle(64, seed=2).batch(8)


def started_session(**options):
    """Returns a session, a loss and a training op that need no feeds."""
    _, loss, train = model(*tf.data.make_one_shot_iterator(dataset().repeat()).get_next())
    session = tf.Session(**options)
    session.run(tf.global_variables_initializer())
    return session, loss, train
