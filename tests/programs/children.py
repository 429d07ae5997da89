"""Trains in a forked process and in one started afresh. The parent runs no session."""

import multiprocessing
import subprocess
import sys

from common import started_session


def work():
    session, loss, train = started_session()
    for _ in range(1000):
        print(session.run([loss, train])[0], flush=True)


if sys.argv[1:]:
    work()
else:
    forked = multiprocessing.Process(target=work)
    forked.start()
    forked.join()
    subprocess.run([sys.executable, __file__, "child"], check=True)
