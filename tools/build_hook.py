"""Hatchling's step that compiles the core, for a wheel or for an editable install."""

import os
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

sys.path.insert(0, str(Path(__file__).parent))
from build_core import PACKAGE, BuildError, PythonFiles, Target, build


class CoreHook(BuildHookInterface):
    def dependencies(self) -> list[str]:
        """The toolchain is a large download, so whoever names a compiler is spared it."""
        return [] if os.environ.get("CXX") else ["ziglang>=0.17,<0.18"]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        target = Target.here()
        self._scratch = tempfile.TemporaryDirectory()
        module = (PACKAGE if version == "editable" else Path(self._scratch.name)) / target.module_name
        try:
            build(module, target, PythonFiles.here())
        except BuildError as error:
            sys.exit(str(error))
        if version != "editable":
            platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
            build_data["force_include"][str(module)] = f"shallows/{module.name}"
            build_data.update(pure_python=False, tag=f"cp311-abi3-{platform}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
