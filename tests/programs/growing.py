from common import np, started_session, tf

data = tf.constant(np.arange(500000, dtype=np.float32))
session, loss, train = started_session()
for step in range(15):
    extra = tf.multiply(loss, tf.gather(data, tf.cast(loss, tf.int32) + step))
    print(session.run([extra, train])[0])
