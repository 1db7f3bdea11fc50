"""scikit-build-core, with the system's packages installed first and its libraries added after."""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import files
from pathlib import Path

from scikit_build_core import build
from scikit_build_core.build import (
    build_sdist,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]


def install_packages() -> None:
    """Install as ./dev does, and adopt the environment that this leaves."""
    script = "set -e; source tools/install.sh; install_packages build; share_ccache; env -0"
    # The builder's own variables would hide the system's Python from apt's scripts.
    own = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    listing = subprocess.check_output(["bash", "-c", script], env=own)
    os.environ.update(
        os.fsdecode(each).partition("=")[::2] for each in listing.split(b"\0") if each
    )
    if shutil.which("ccache"):
        os.environ.setdefault("CMAKE_CXX_COMPILER_LAUNCHER", "ccache")
    # CMake's own choice, in place of the compiler that Python was built with.
    if compiler := shutil.which("c++"):
        os.environ.setdefault("CXX", compiler)


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, list[str] | str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    install_packages()
    with tempfile.TemporaryDirectory() as scratch:
        plain = Path(scratch, build.build_wheel(scratch, config_settings, metadata_directory))
        repaired = Path(scratch, "repaired")
        repair = [sys.executable, "-m", "auditwheel", "repair", "--zip-compression-level", "1"]
        # The system's patchelf may be too old.
        tools = [Path(each.locate()) for each in files("patchelf") or [] if each.name == "patchelf"]
        path = os.pathsep.join([*(str(tool.parent) for tool in tools), os.environ["PATH"]])
        subprocess.check_call([*repair, "-w", repaired, plain], env=os.environ | {"PATH": path})
        (wheel,) = repaired.iterdir()
        Path(wheel_directory).mkdir(parents=True, exist_ok=True)
        shutil.move(wheel, Path(wheel_directory, wheel.name))
        return wheel.name
