"""A Python loop unrolls a whole optimisation into one graph. The fix loops in the graph."""

import sys

import tensorflow as tf

FIXED = "--fixed" in sys.argv
times = tf.linspace(0.0, 5.0, 200)
guess = tf.Variable([1.0, 0.5])


@tf.function  # type: ignore[untyped-decorator]
def fit_curve() -> None:
    for _ in tf.range(140) if FIXED else range(140):  # Slow: new nodes in each round
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(guess[0] * tf.exp(-guess[1] * times) - tf.exp(-times)))
        guess.assign_sub(0.1 * tape.gradient(loss, guess))


fit_curve()

# Recorded with: --skip 2
