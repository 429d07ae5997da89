"""Pauses after every fifth step, then closes every descriptor and writes files of its own."""

import os
import sys
import time

from common import tf

session, nothing = tf.Session(), tf.no_op()
for step in range(41):
    session.run(nothing)
    time.sleep(0.05 if step % 5 == 4 else 0)
os.closerange(3, 65536)
files = [open(os.path.join(sys.argv[1], str(number)), "w") for number in range(20)]
session.run(nothing)
