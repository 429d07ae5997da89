"""The `stepscope` command of a pip installation, which hands over to the program in this package."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin", "stepscope")
    if not os.path.exists(program):
        sys.exit(
            "stepscope: this package was built without the program, which also needs npm, libedit-dev and "
            "libmicrohttpd-dev. Install those, and then the package again"
        )
    # Python ignores these, and may add to the environment. A program that we record must inherit neither.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    with open("/proc/self/environ", "rb") as file:
        entries = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    os.execve(program, ["stepscope", *sys.argv[1:]], {name: value for name, _, value in entries if name})
