"""Build wheels for Linux, macOS and Windows on one machine, into dist/.

Usage: python tools/build_wheels.py [TARGET ...]

It needs the `test` extra, and micromamba, which fetches each system's Python headers from conda-forge.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from build_core import ROOT

CONDA_PLATFORMS = {
    "linux-x86_64": "linux-64",
    "linux-aarch64": "linux-aarch64",
    "macos-x86_64": "osx-64",
    "macos-aarch64": "osx-arm64",
    "windows-x86_64": "win-64",
}


def fetch_python(target: str) -> Path:
    """The oldest that the wheels serve."""
    prefix = ROOT / "build" / "pythons" / target
    if not any(prefix.glob("include/**/Python.h")):
        if shutil.which("micromamba") is None:
            sys.exit("Other systems' Python headers are fetched by micromamba. Install it, and try again.")
        wanted = ["--platform", CONDA_PLATFORMS[target], "--channel", "conda-forge", "--no-deps", "python=3.11"]
        subprocess.run(["micromamba", "create", "--quiet", "--yes", "--prefix", str(prefix), *wanted], check=True)
    return prefix


def build_wheel(target: str) -> None:
    # A compiler in CXX would build for this machine.
    settings = {"CXX": "", "SHALLOWS_TARGET": target, "SHALLOWS_TARGET_PYTHON": str(fetch_python(target))}
    hatchling = [sys.executable, "-m", "hatchling", "build", "--target", "wheel"]
    subprocess.run(hatchling, cwd=ROOT, env=os.environ | settings, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"by default all of {', '.join(CONDA_PLATFORMS)}")
    targets = parser.parse_args().targets or list(CONDA_PLATFORMS)
    if unknown := set(targets) - CONDA_PLATFORMS.keys():
        parser.error(f"there is no target {min(unknown)}. Choose from {', '.join(CONDA_PLATFORMS)}.")
    for target in targets:
        build_wheel(target)


if __name__ == "__main__":
    main()
