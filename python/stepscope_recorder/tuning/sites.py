"""Where in the program a change is made, in terms that outlast edits elsewhere."""

import hashlib
import os
import sys
from types import FrameType
from typing import Any, Dict, List, NamedTuple, Optional

from .. import START_FOLDER
from ..storage import source, stacks


class Site(NamedTuple):
    file: str
    line: int
    function: str
    statement: str
    call: str  # Such as "map parse", since a statement can chain several.

    @property
    def identity(self) -> List[str]:
        return [self.function, self.statement, self.call]


def site_at(frame: FrameType, call: str) -> Site:
    file, line = frame.f_code.co_filename, frame.f_lineno
    return Site(file, line, frame.f_code.co_name, source.code_at(file, line), call)


def name_of_line(file: str, line: int) -> str:
    return f"{source.short_path(file)}:{line}"


def current_line() -> Optional[str]:
    """The program's own line that led here."""
    from ..pipelines import stages

    place = stages.users_place(stacks.stack_of(sys._getframe()))
    return place and name_of_line(place[0], place[1])


def has_statement(line: str, statement: str) -> bool:
    """Whether the file that `line` names still has it somewhere. True if the file cannot be read."""
    path, _, number = line.rpartition(":")
    path = os.path.join(START_FOLDER, path)
    if not os.path.isfile(path) or source.code_at(path, int(number)) == statement:
        return True
    with open(path, "rb") as file:
        return any(source.code_at(path, at) == statement for at, _ in enumerate(file, 1))


def digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode("utf-8", "replace")).hexdigest()[:16]


def program() -> Dict[str, str]:
    """What tells this program from another, for the changes that have no line of their own."""
    script = str(getattr(sys.modules.get("__main__"), "__file__", ""))
    contents = b""
    if os.path.isfile(os.path.join(START_FOLDER, script)):
        with open(os.path.join(START_FOLDER, script), "rb") as file:
            contents = file.read()
    return {"name": os.path.basename(script), "contents": digest(contents), "python": digest(sys.prefix)}
