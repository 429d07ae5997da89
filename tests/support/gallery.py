"""The programs of examples/gallery. Their stored recordings are named as `name_of` says."""

from .cli import ROOT

GALLERY = ROOT / "examples/gallery"
PROGRAMS = [path for path in sorted(GALLERY.rglob("*.py")) if path.stem != "common"]
HEALTHY = [path for path in PROGRAMS if path.stem.startswith("healthy")]
SLOW = [path for path in PROGRAMS if path not in HEALTHY]


def api_folder_of(program):
    """Sessions have none."""
    first = program.relative_to(GALLERY).parts[0]
    return first if first in ("eager", "estimator", "keras", "standalone_keras", "tf2") else None


def name_of(program):
    folder = api_folder_of(program)
    return f"{folder}-{program.stem}" if folder else program.stem


def version_of(program):
    return {"tf2": 2, "standalone_keras": "standalone"}.get(api_folder_of(program), 1)


def api_of(program):
    if "tf.Session(" in program.read_text() and version_of(program) == 2:
        return "session"
    if api_folder_of(program) in ("eager", "tf2"):
        return "keras" if any(f".{loop}(" in program.read_text() for loop in ("fit", "predict")) else "function"
    return (api_folder_of(program) or "session").replace("standalone_", "")


def rule_of(program):
    """A second program for one rule has two underscores and a word after the rule's name."""
    return program.stem.partition("__")[0].replace("_", "-")
