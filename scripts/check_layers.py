"""Checks that every #include under a source folder points down the layers. docs/architecture.md explains them."""

import re
import sys
from pathlib import Path
from typing import Dict, Iterator, List, Set

# Each layer may include itself, these, and whatever these may. A subfolder that is not listed is part of its folder.
LAYERS: Dict[str, List[str]] = {
    "base": [],
    "wire": ["base"],
    "model": ["base"],
    "table": ["base"],
    "link": ["model"],
    "read": ["wire", "model"],
    "read/load": ["read", "link"],
    "simulate": ["model"],
    "analyze": ["simulate"],
    "analyze/job": ["analyze"],
    "advise": ["analyze/job", "table"],
    "views": ["advise"],
    "render": ["table"],
    "viewer_data": ["views", "render"],
    "tfprof": ["read/load"],
    "sql": ["views", "render", "wire"],
    "export": ["viewer_data", "sql"],
    "jobs": ["views", "read/load"],
    "record": ["read/load"],
    "runner": ["record", "table"],
    "tune": ["record", "views"],
    "api": ["jobs", "runner", "export", "tfprof"],
    "serve": ["api"],
    "cli": ["serve", "tune"],
    "mpi": ["cli"],
}
# Single headers beyond those. Analyses only measure, but a job's summary is made of tables that merge.
ALSO_ALLOWED: Dict[str, List[str]] = {"analyze/job": ["table/merge_table.h"]}
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)[">]')


def reachable(layer: str) -> Set[str]:
    return {layer}.union(*(reachable(lower) for lower in LAYERS[layer]))


def layer_of(path: str) -> str:
    subfolder = "/".join(path.split("/")[:2])
    return subfolder if subfolder in LAYERS else path.split("/")[0]


def violations(source: Path) -> Iterator[str]:
    for path in sorted(source.rglob("*.[ch]")):
        layer = layer_of(path.relative_to(source).as_posix())
        if layer not in LAYERS:
            yield f"{path}: '{layer}' is not a layer"
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            include = INCLUDE.match(line)
            if not include:
                continue
            bracket, header = include.groups()
            if header in ALSO_ALLOWED.get(layer, []):
                continue
            target = layer_of(header)
            if (bracket == '"' or target in LAYERS) and (target not in reachable(layer) or ".." in header):
                yield f"{path}:{number}: {layer} may not include {header}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or None)
