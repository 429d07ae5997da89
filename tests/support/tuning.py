"""What the tests of `tune` share."""

import json
import os

from .cli import PROGRAMS, run

TUNED = PROGRAMS / "tune"


def state_of(folder):
    """All that can be known of the files under it, but for when they were read."""
    found = {}
    for path in [folder, *folder.rglob("*")]:
        status = path.lstat()
        contents = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
        found[str(path)] = (contents, status.st_mode, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
    return found


def tune(output, *command, budget=300, **settings):
    done = run("tune", "--json", "--budget", budget, "-o", output, "--", *command, **settings)
    return json.loads(done.stdout)


def write_plan(folder, offers):
    folder.mkdir(exist_ok=True)
    (folder / "tuning.json").write_text(json.dumps({"version": 1, "changes": list(offers)}))
    return folder


def offers_of(folder, *command, **settings):
    """What the first run of `tune` would be offered, and what the program prints in it."""
    write_plan(folder, [{"change": "none"}])
    (folder / "steps").write_bytes(bytes(1 << 16))
    done = run("apply", folder, "--", *command, env={"STEPSCOPE_TRIAL": "survey"}, **settings)
    records = [json.loads(line) for line in (folder / "report").read_text().splitlines()]
    assert [record for record in records if "fault" in record] == [] and "cannot be made" not in done.stderr
    return [record for record in records if "id" in record], done.stdout


def one_of_each(offers):
    return list({offer["group"]: offer for offer in reversed(offers)}.values())
