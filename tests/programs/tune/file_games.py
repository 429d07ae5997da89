"""usage: file_games.py SEED [EXPECTED]. Does random things to the files here, and says what came of each.

With EXPECTED, a file of what it said elsewhere, it fails at the first difference.
"""

import errno
import os
import random
import shutil
import stat
import sys
from pathlib import Path

chance = random.Random(int(sys.argv[1]))
TOP = os.getcwd()


def path():
    parts = [chance.choice(["a", "b", "d", "d", "e", "l", "m"]) for _ in range(chance.choice([1, 1, 1, 2, 2, 3]))]
    if len(parts) > 1 and chance.random() < 0.1:
        parts[-1:] = [".", parts[-1]]
    return os.path.join(TOP if chance.random() < 0.3 else "", *parts)


def write(mode):
    with open(path(), mode) as file:
        file.write(str(chance.random()))


def describe(name):
    found = os.lstat(name)
    if stat.S_ISDIR(found.st_mode):
        return {entry.name: (entry.is_symlink(), describe(entry.path)) for entry in sorted(os.scandir(name), key=str)}
    if stat.S_ISLNK(found.st_mode):
        return os.readlink(name).replace(TOP, "TOP")
    return oct(found.st_mode), Path(name).read_text()


def through_folder():
    folder = os.open(path(), os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.close(os.open(chance.choice("abe"), os.O_CREAT | os.O_WRONLY, dir_fd=folder))
        os.unlink(chance.choice("abe"), dir_fd=folder)
    finally:
        os.close(folder)


def inside():
    os.chdir(path())
    try:
        Path(chance.choice("abe")).write_text("inside")
        return os.getcwd().replace(TOP, "TOP"), sorted(os.listdir())
    finally:
        os.chdir(TOP)


def set_mode():
    name = path()
    if os.path.isfile(name):
        os.chmod(name, chance.choice([0o600, 0o755]))


ACTIONS = [
    *(lambda mode=mode: write(mode) for mode in ("w", "a", "x", "r+")),
    lambda: Path(path()).read_text(),
    lambda: os.mkdir(path()),
    lambda: os.makedirs(path(), exist_ok=True),
    lambda: os.rmdir(path()),
    lambda: os.unlink(path()),
    lambda: os.rename(path(), path()),
    lambda: os.rename(path(), path()),
    lambda: os.symlink(path(), path()),
    lambda: os.truncate(path(), 3),
    lambda: shutil.rmtree(path()),
    lambda: os.utime(path(), (1, 1)),
    lambda: sorted(os.listdir(path())),
    lambda: os.path.realpath(path()).replace(TOP, "TOP"),
    lambda: os.path.exists(path()),
    through_folder,
    inside,
    set_mode,
]

said = []
for _ in range(300):
    number = chance.randrange(len(ACTIONS))
    try:
        said.append(f"{number} {ACTIONS[number]()}")
    except OSError as error:
        # Where a call is wrong in two ways, either may be named.
        said.append(f"{number} {'exists' if error.errno == errno.EEXIST and number in (2, 5) else 'failed'}")
said.append(str(describe(TOP)))
if len(sys.argv) == 2:
    print("\n".join(said))
else:
    for turn, (here, there) in enumerate(zip(said, Path(sys.argv[2]).read_text().splitlines())):
        if here != there:
            sys.exit(f"turn {turn}: {here[:250]} in place of {there[:250]}")
