import os
import sys
from pathlib import Path

import pytest

sys.path[:0] = [str(Path(__file__).parent), str(Path(__file__).parents[1] / "python")]
pytest.register_assert_rewrite("support.cli")

from support.cli import ROOT  # noqa: E402


def need(path, reason):
    if path and os.path.exists(path):
        return path
    (pytest.fail if os.environ.get("STEPSCOPE_NO_SKIPS") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def tf():
    return need(os.environ.get("STEPSCOPE_TF_PYTHON"), "needs real TensorFlow 1.14 (micromamba, mamba or conda)")


@pytest.fixture(scope="session")
def tf_on_python36():
    return need(os.environ.get("STEPSCOPE_TF_PYTHON36"), "needs Python 3.6 (scripts/test --all)")


@pytest.fixture(scope="session")
def python27():
    return need(os.environ.get("STEPSCOPE_PYTHON27"), "needs Python 2.7 (scripts/test --all)")


@pytest.fixture(scope="session")
def corpus():
    return need(ROOT.parent / "shared" / "corpus", "needs the corpus of real traces in ../shared")
