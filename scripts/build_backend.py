"""Builds the Python package for pip (PEP 517). It needs only the standard library, so it works without an index."""

import base64
import hashlib
import os
import re
import shutil
import subprocess
import sysconfig
import tarfile
import tempfile
import zipfile
from io import BytesIO
from pathlib import Path
from typing import Any, Dict

ROOT = Path(__file__).resolve().parents[1]
[VERSION] = re.findall(r"project\(stepscope VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text("utf-8"))
NAME = f"stepscope-{VERSION}"
METADATA = f"""\
Metadata-Version: 2.1
Name: stepscope
Version: {VERSION}
Summary: A profiler for TensorFlow programs
Requires-Python: >=3.6
""".encode()

PACKAGES = ("stepscope", "stepscope_recorder")
BUILT = {  # Where each goes in the wheel, and where it is in the build.
    "stepscope/lib/libstepscope.so.0": "libstepscope.so",
    "stepscope_recorder/injected.so": "python/stepscope_recorder/injected.so",
}
SOURCES = (
    *("CMakeLists.txt", "README.md", "pyproject.toml", "scripts/build_backend.py"),
    *("cmake", "examples/recording", "include", "python", "src"),
)


def _compile() -> Dict[str, bytes]:
    if not shutil.which("cmake"):
        raise SystemExit("stepscope: building the package needs cmake and a C compiler. docs/api.md lists the packages")
    # A compiler newer than ours may have new warnings, which should not stop an installation.
    options = ["-DCMAKE_BUILD_TYPE=Release", "-DSTEPSCOPE_PROGRAM=OFF", "-DSTEPSCOPE_WERROR=OFF"]
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    with tempfile.TemporaryDirectory() as folder:
        for words in (["-S", str(ROOT), "-B", folder, *options], ["--build", folder, "-j", jobs]):
            if subprocess.call(["cmake", *words]) != 0:
                raise SystemExit("stepscope: the library did not build. CMake says why above")
        return {name: Path(folder, path).read_bytes() for name, path in BUILT.items()}


def _record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: Any = None) -> str:
    """The library is loaded through ctypes, so one wheel serves every version of Python."""
    tag = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
    files = {
        path.relative_to(ROOT / "python").as_posix(): path.read_bytes()
        for package in PACKAGES
        for path in sorted((ROOT / "python" / package).rglob("*"))
        if path.suffix in (".py", ".typed")
    }
    files.update(_compile())
    info = f"{NAME}.dist-info"
    files[f"{info}/METADATA"] = METADATA
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: stepscope\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    files[f"{info}/RECORD"] = ("".join(map(_record_line, files, files.values())) + f"{info}/RECORD,,\n").encode()

    wheel = f"{NAME}-{tag}.whl"
    with zipfile.ZipFile(os.path.join(wheel_directory, wheel), "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return wheel


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Any = None) -> str:
    """Without this, pip would compile everything just to learn the name."""
    info = Path(metadata_directory, f"{NAME}.dist-info")
    info.mkdir(parents=True, exist_ok=True)
    (info / "METADATA").write_bytes(METADATA)
    return info.name


def build_sdist(sdist_directory: str, config_settings: Any = None) -> str:
    sdist = f"{NAME}.tar.gz"
    with tarfile.open(os.path.join(sdist_directory, sdist), "w:gz", format=tarfile.PAX_FORMAT) as archive:
        for path in SOURCES:
            archive.add(str(ROOT / path), f"{NAME}/{path}", filter=lambda it: None if "__pycache__" in it.name else it)
        entry = tarfile.TarInfo(f"{NAME}/PKG-INFO")
        entry.size = len(METADATA)
        archive.addfile(entry, BytesIO(METADATA))
    return sdist
