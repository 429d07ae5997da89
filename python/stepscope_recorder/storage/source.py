"""Paths and source text as a recording keeps them.

Every recorded process loads this as it starts, so it imports nothing that a module of the program's could be named as.
"""

import os
import sys

from .. import PACKAGE_FOLDER, START_FOLDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Dict, List, Optional, Tuple

_LONGEST_CODE = 160
_LONGEST_SEARCHED = 2000  # For secrets, since the word that betrays one can come after it.
_MOST_LINES = 300  # A statement that seems longer was misread, or is data.
_LARGEST_PARSED = 1 << 18  # Characters of a file. Matching a string takes some 150 bytes for each of its own.
_FILES_REMEMBERED = 64
_TOKEN = r"""(?s)\#[^\n]*|("{3}|'{3})(?:\\.|[^\\])*?\1|(["'])(?:\\.|[^\\\n])*?\2|\\\n|[][(){}\n]"""

_files: "Dict[str, _File]" = {}
_cell_names: "Dict[str, str]" = {}
_rules_by_prefixes: "Dict[Tuple[str, str], List[Tuple[str, str]]]" = {}


def name_cells(names: "Dict[str, str]") -> None:
    """By file: what to call the cells of a notebook, whose files mean nothing to a person."""
    _cell_names.update(names)
    _files.clear()  # A module may have been edited and loaded again.


def path_rules() -> "List[Tuple[str, str]]":
    """Beginnings of paths, and what stands for each. The first that fits counts."""
    return [*_cell_names.items(), *_folder_rules()]


def _folder_rules() -> "List[Tuple[str, str]]":
    prefixes = (sys.prefix, sys.base_prefix)
    if prefixes not in _rules_by_prefixes:
        _rules_by_prefixes[prefixes] = _make_folder_rules(prefixes)
    return _rules_by_prefixes[prefixes]


def _make_folder_rules(prefixes: "Tuple[str, str]") -> "List[Tuple[str, str]]":
    beside_package = os.path.join(os.path.dirname(PACKAGE_FOLDER), "sitecustomize.py")
    rules = [(PACKAGE_FOLDER + os.sep, "stepscope_recorder/"), (beside_package, "stepscope_recorder/sitecustomize.py")]
    for prefix in prefixes:
        rules += [(os.path.join(prefix, folder), folder) for folder in ("lib/", "lib64/")]
    return rules if START_FOLDER == os.sep else [*rules, (START_FOLDER + os.sep, "")]


def short_path(file: str) -> str:
    """Paths in the Python installation or below the starting folder are kept relative to those."""
    if file in _cell_names:
        return _cell_names[file]
    for prefix, replacement in _folder_rules():
        if file.startswith(prefix):
            return os.path.normpath(replacement + file[len(prefix) :])
    return file


def _read_lines(file: str) -> "List[str]":
    """A relative name is from the folder that the program was in when it loaded the file."""
    at_start = os.path.join(START_FOLDER, file)
    beside_script = os.path.join(str(sys.path[0]) if sys.path else "", os.path.basename(file))
    paths = (at_start, file) if os.path.isabs(file) else (at_start, file, beside_script)
    path = next(filter(os.path.isfile, paths), file)
    # Some versions of Python cache the code after -c under that name. To open a pipe or a terminal could block.
    if file == "<string>" or (os.path.exists(path) and not os.path.isfile(path)):
        return []
    cache = sys.modules.get("linecache")
    if hasattr(cache, "getlines"):  # It also has the cells of notebooks.
        return list(cache.getlines(path))  # type: ignore[union-attr]
    try:
        with open(path, encoding="utf-8", errors="replace") as lines:
            return list(lines)
    except OSError:
        return []


class _File:
    def __init__(self, file: str) -> None:
        self.lines = _read_lines(file)
        self._first_lines: List[int] = []  # Of each line's statement. Both count from 0.
        self._comments: Dict[int, str] = {}

    def _find_statements(self) -> None:
        import re

        if sum(map(len, self.lines)) > _LARGEST_PARSED:
            self._first_lines = list(range(len(self.lines)))
            return
        depth = first = 0
        for match in re.finditer(_TOKEN, "".join(self.lines) + "\n"):
            token = match.group()
            if token.startswith("#"):
                self._comments[len(self._first_lines)] = token
            depth = max(depth + (token in "([{") - (token in ")]}"), 0)
            self._first_lines += [first] * token.count("\n")
            if token == "\n" and depth == 0:
                first = len(self._first_lines)

    def _code(self, index: int) -> str:
        line = self.lines[index].rstrip("\n")
        return line[: len(line) - len(self._comments.get(index, ""))].strip().rstrip("\\").rstrip()

    def statement(self, index: int) -> "Tuple[str, List[str]]":
        """Its text on one line, which can lack parts and comments, and its lines as written.

        Python can give any line of a statement, and before 3.8 often gives the last, which says least.
        """
        if not self._first_lines:
            self._find_statements()
        first = last = self._first_lines[index]
        while last + 1 < len(self.lines) and last - first < _MOST_LINES and self._first_lines[last + 1] == first:
            last += 1
        if first == last or last < index:
            return self.lines[index].strip(), []
        parts = [self._code(line) for line in range(first, last + 1)]
        if len(" ".join(parts[: index - first + 1])) > _LONGEST_CODE and index > first + 1:
            parts = [parts[0], "...", *parts[index - first :]]
        return " ".join(filter(None, parts)).replace("( ", "(").replace("[ ", "["), self.lines[first : last + 1]

    def class_around(self, index: int) -> str:
        indent = _indent(self.lines[index])
        for line in reversed(self.lines[:index] if indent else []):
            words = None if line[:indent].isspace() else line.split(None, 2)
            if words and words[0] in ("class", "def"):
                return words[1].partition("(")[0].rstrip(":") if words[0] == "class" and len(words) > 1 else ""
        return ""

    def loops_around(self, index: int) -> "List[int]":
        """The first lines of the loops that the line is in, within its function, from the innermost."""
        found, indent = [], _indent(self.lines[index]) + 1
        for above in range(index, -1, -1):
            line = self.lines[above]
            if _is_blank(line) or _indent(line) >= indent:
                continue
            indent = _indent(line)
            if line.lstrip().startswith(("for ", "while ", "while(")):
                found.append(above)
            if indent == 0 or line.lstrip().startswith("def "):
                break
        return found

    def loop_around(self, index: int) -> "Optional[Tuple[int, int]]":
        """The first and last line of the outermost of those."""
        loops = self.loops_around(index)
        if not loops:
            return None
        first = loops[-1]
        below = (at for at in range(index + 1, len(self.lines)) if not _is_blank(self.lines[at]))
        indent = _indent(self.lines[first])
        return first, next((at for at in below if _indent(self.lines[at]) <= indent), len(self.lines)) - 1


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_blank(line: str) -> bool:
    """Or says nothing of the block that it is in."""
    return line.lstrip()[:1] in ("", "#", ")", "]", "}")


def _file(path: str) -> _File:
    found = _files.get(path)
    if found is None:
        if len(_files) >= _FILES_REMEMBERED:
            _files.clear()
        found = _files[path] = _File(path)
    return found


def files_read() -> "List[str]":
    return list(_files)


def forget_files() -> None:
    _files.clear()


def code_at(path: str, line: int) -> str:
    """The statement that the line is part of, with its secrets masked."""
    from . import redaction

    file = _file(path)
    if not 0 < line <= len(file.lines):
        return ""
    text, as_written = file.statement(line - 1)
    return redaction.source_text(text[:_LONGEST_SEARCHED], as_written)[:_LONGEST_CODE]


def loop_at(path: str, line: int) -> "Optional[Tuple[int, int]]":
    """As `_File.loop_around`, counting from 1."""
    file = _file(path)
    found = file.loop_around(line - 1) if 0 < line <= len(file.lines) else None
    return found and (found[0] + 1, found[1] + 1)


def is_in_for_loop(path: str, line: int) -> bool:
    """Whether the innermost loop around the line is one."""
    file = _file(path)
    loops = file.loops_around(line - 1) if 0 < line <= len(file.lines) else []
    return bool(loops) and file.lines[loops[0]].lstrip().startswith("for ")


def can_mask() -> bool:
    """Whether that would import no library."""
    spec = getattr(sys.modules.get("re"), "__spec__", None)
    return spec is not None and not getattr(spec, "_initializing", False)


def describe(path: str, line: int, wants_class: bool) -> "Optional[str]":
    """For the sampler, on a thread of its own, where no library may be imported. None if it must ask again later."""
    if wants_class:
        file = _file(path)
        return file.class_around(line - 1) if 0 < line <= len(file.lines) else ""
    return code_at(path, line) if can_mask() else None
