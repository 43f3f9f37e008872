"""Run clang-tidy on the core, with the flags that build it. It reads the headers of this machine's C++ library.

Usage: python tools/tidy_core.py [CLANG-TIDY'S ARGUMENTS]
"""

import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from build_core import AVX2, LANGUAGE, SOURCES, PythonFiles, Target, include_flags, write_unicode_table

WARNINGS = ["-Wall", "-Wextra", "-Wno-psabi"]


def main() -> int:
    tidy = [str(Path(sysconfig.get_path("scripts")) / "clang-tidy"), "--quiet", *sys.argv[1:]]
    with tempfile.TemporaryDirectory() as folder:
        write_unicode_table(Path(folder))
        flags = [*LANGUAGE, *WARNINGS, *include_flags(PythonFiles.here(), Path(folder))]
        flags += AVX2 if Target.here().processor == "x86_64" else []
        return subprocess.run([*tidy, *map(str, sorted(SOURCES.rglob("*.cpp"))), "--", *flags]).returncode


if __name__ == "__main__":
    sys.exit(main())
