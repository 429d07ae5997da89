from common import started_session, tf

session, loss, train = started_session()
scale = tf.placeholder(tf.float32, [])
one_op = session.make_callable(train)
one_tensor = session.make_callable(loss)
nested = session.make_callable({"loss": [loss]}, accept_options=True)
with_feeds = session.make_callable(loss * scale, [scale])
for _ in range(12):
    print(one_op())
    print(one_tensor())
    print(nested(options=tf.RunOptions(timeout_in_ms=60000)))
    print(with_feeds(2))
