"""The code in every fix runs on real TensorFlow: each rule's own, and those that the gallery's recordings get."""

import json
import re
from pathlib import Path

import pytest
from support.cli import STEPSCOPE, execute, view
from support.gallery import PROGRAMS, api_of, name_of, version_of

pytestmark = pytest.mark.long

PRINT_FIXES = Path(STEPSCOPE).parent / "tests/print_fixes"
VERSIONS = {
    1: ("tf", (1, 14, 0), "session estimator keras"),
    2: ("tf2", (2, 19, 3), "session keras function"),
    "standalone": ("tf_on_python36", (1, 14, 2), "keras"),
}
# Before TensorFlow 2, these rules' faults need eager execution, and the gallery's programs bring their fixes.
ONLY_IN_2 = ("eager-ops", "retracing")


def code_in(fix):
    """What is in backquotes, but for commands; and each of TensorFlow's names outside them."""
    quoted, prose = re.findall(r"`([^`]+)`", fix), re.sub(r"`[^`]+`", "", fix)
    return [code for code in quoted if not re.match(r"stepscope |[A-Z_]+=", code)] + re.findall(
        r"\btf(?:\.\w+)+", prose
    )


def fixes_for(version, gallery):
    _, numbers, apis = VERSIONS[version]
    own = [line.split("\t") for line in execute(PRINT_FIXES, *numbers).stdout.splitlines()]
    yield from ((rule, api, fix) for rule, api, fix in own if api in apis and (version == 2 or rule not in ONLY_IN_2))
    for program in PROGRAMS:
        if version_of(program) == version:
            found = view("advise", gallery / name_of(program))["advice"]
            yield from ((row["rule"], api_of(program), row["fix"]) for row in found)


@pytest.mark.tensorflow
@pytest.mark.parametrize("version", VERSIONS)
def test_the_code_of_each_fix_runs(request, gallery, version, tmp_path):
    python = request.getfixturevalue(VERSIONS[version][0])
    pieces = sorted({(rule, api, code) for rule, api, fix in fixes_for(version, gallery) for code in code_in(fix)})
    pieces.append(("control", "session", "tf.no_such_name"))
    done = execute(python, Path(__file__).with_name("run_fixes.py"), version, input=json.dumps(pieces), cwd=tmp_path)
    *failures, control = [line for line in done.stdout.splitlines() if line.startswith("FAILED")]
    assert len(pieces) > 20 and "no_such_name" in control
    assert failures == []
