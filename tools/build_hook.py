"""Hatchling's step that compiles the core, for a wheel or for an editable install.

For another system's wheel, SHALLOWS_TARGET names it, as in `macos-aarch64`, and SHALLOWS_TARGET_PYTHON is the folder
of a Python for it.
"""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags

sys.path.insert(0, str(Path(__file__).parent))
from build_core import PACKAGE, BuildError, PythonFiles, Target, build, install


class CoreHook(BuildHookInterface):
    def dependencies(self) -> list[str]:
        """The toolchain is a large download, so whoever names a compiler is spared it."""
        return [] if os.environ.get("CXX") else ["ziglang>=0.17,<0.18"]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        try:
            if version == "editable":
                install(PACKAGE)
            else:
                self._add_module(build_data)
        except BuildError as error:
            sys.exit(str(error))

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

    def _add_module(self, build_data: dict[str, Any]) -> None:
        target, python = Target.here(), PythonFiles.here()
        if named := os.environ.get("SHALLOWS_TARGET"):
            target, python = Target(*named.split("-")), PythonFiles.under(Path(os.environ["SHALLOWS_TARGET_PYTHON"]))
        module = Path(self._scratch.name) / target.module_name
        build(module, target, python)
        build_data["force_include"][str(module)] = f"shallows/{module.name}"
        build_data.update(pure_python=False, tag=f"cp311-abi3-{_platform_tag(target)}")


def _platform_tag(target: Target) -> str:
    """What another compiler links may be missing elsewhere, so its wheel promises no more than this machine."""
    if not os.environ.get("CXX"):
        return target.wheel_platform
    return next(tag for tag in platform_tags() if not tag.startswith(("manylinux", "musllinux")))
