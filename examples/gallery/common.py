"""What the programs of the gallery share: their options, and a quiet, seeded TensorFlow."""

import argparse
import os
from typing import Optional

import numpy as np
import tensorflow.compat.v1 as tf


def start(description: Optional[str], steps: int = 60, has_fix: bool = True) -> argparse.Namespace:
    """Sets TensorFlow up and returns the options: `steps`, and `fixed` if the program has a fix."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--steps", type=int, default=steps, help="how many steps to run (default: %(default)s)")
    if has_fix:
        parser.add_argument("--fixed", action="store_true", help="run the repaired twin")
    options = parser.parse_args()

    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    tf.disable_eager_execution()
    tf.logging.set_verbosity(tf.logging.ERROR)
    tf.set_random_seed(0)
    np.random.seed(0)
    return options
