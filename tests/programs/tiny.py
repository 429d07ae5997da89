"""usage: tiny.py STEPS [ENDING]"""

import os
import signal
import sys
import time

import tensorflow.compat.v1 as tf

x = tf.placeholder(tf.float32, [None, 3], name="x")
loss = tf.reduce_sum(tf.matmul(x, tf.Variable(tf.ones([3, 2]), name="w")))
train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
session = tf.Session(config=tf.ConfigProto(inter_op_parallelism_threads=3, intra_op_parallelism_threads=1))
session.run(tf.global_variables_initializer())
for _ in range(int(sys.argv[1])):
    value, _ = session.run([loss, train], {x: [[1, 2, 3]] * 4})
print("loss", value, flush=True)

ending = sys.argv[2:]
if ending == ["kill"]:
    os.kill(os.getpid(), signal.SIGKILL)
elif ending == ["wait"]:
    time.sleep(200)
elif ending == ["raise"]:
    session.run(loss)
