import time

from common import FEATURES, TARGETS, model, tf

x = tf.placeholder(tf.float32, [None, 8])
output, loss, train = model(x, TARGETS)
summary = tf.summary.scalar("loss", loss)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for step in range(30):
        print(session.run([loss, train] + [summary] * (step % 7 == 0), {x: FEATURES})[0])
        time.sleep(0.02)
        if step % 10 == 0:
            print(session.run({"out": output.name}, {x: FEATURES[:1]}))
    print(session.partial_run(session.partial_run_setup(output, x), output, {x: FEATURES[:1]}))
