"""Two threads run steps while the main one makes full traces of its own, which collide with any other."""

import threading

from common import started_session, tf

session, loss, train = started_session()
failures = []


def work():
    try:
        for _ in range(100):
            session.run(train)
    except tf.errors.OpError as error:
        failures.append(error)


workers = [threading.Thread(target=work) for _ in range(2)]
for worker in workers:
    worker.start()
for _ in range(50):
    session.run(loss, options=tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), run_metadata=tf.RunMetadata())
for worker in workers:
    worker.join()
print(failures)
