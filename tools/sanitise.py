"""Run tests against a core built with the address and undefined-behaviour sanitisers. It needs Linux and g++.

Usage: python tools/sanitise.py [PYTEST'S ARGUMENTS]

The tests import a copy of the package in a temporary folder, so the ordinary build stays as it is.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from build_core import PACKAGE, ROOT, BuildError, Target, Toolchain, install

# Python frees little at exit, so leaks are not counted. Aborting makes pytest show the test that was running.
ADDRESS_OPTIONS = "detect_leaks=0:abort_on_error=1:allocator_may_return_null=1:malloc_context_size=5"
UNDEFINED_OPTIONS = "print_stacktrace=1:abort_on_error=1"


def runtime(library: str) -> str:
    compiler = Toolchain.choose(Target.here(), sanitise=True).compiler
    return subprocess.check_output([*compiler, f"-print-file-name={library}"], text=True).strip()


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        install(shutil.copytree(PACKAGE, Path(folder) / PACKAGE.name), sanitise=True)
        environment = os.environ | {
            "PYTHONPATH": folder,
            "PYTHONMALLOC": "malloc",  # Python's own pools would hide the ends of strings.
            "LD_PRELOAD": f"{runtime('libasan.so')} {runtime('libstdc++.so')}",
            "ASAN_OPTIONS": ADDRESS_OPTIONS,
            "UBSAN_OPTIONS": UNDEFINED_OPTIONS,
        }
        # A report goes straight to standard error, and would be lost with the process if pytest held that.
        pytest = [sys.executable, "-m", "pytest", "--capture=sys", "--override-ini=pythonpath=. tests"]
        return subprocess.run([*pytest, *sys.argv[1:]], cwd=ROOT, env=environment).returncode


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BuildError as error:
        sys.exit(str(error))
