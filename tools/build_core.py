"""Compile the C++ core into one extension module. It needs only the standard library and a toolchain.

Usage: python tools/build_core.py [--cache FOLDER]

The toolchain is the `ziglang` package, or the compiler that CXX names. An up-to-date module is left alone.
"""

import argparse
import hashlib
import importlib.util
import os
import platform
import shlex
import shutil
import struct
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ROOT / "core"
PACKAGE = ROOT / "src" / "shallows"
CACHE = ROOT / "build" / "core"
UNICODE_TABLE = PACKAGE / "text" / "unicode_1.npz"

# Without fused multiply-adds, every processor gives the same bits.
LANGUAGE = ["-std=c++20", "-fno-exceptions", "-fno-rtti", "-fno-math-errno", "-ffp-contract=off"]
LEAN = ["-fPIC", "-fvisibility=hidden", "-fno-threadsafe-statics", "-Wno-psabi"]
FAST = ["-O3", "-DNDEBUG", "-g0"]
SANITISED = ["-O1", "-g1", "-D_GLIBCXX_ASSERTIONS", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
AVX2 = ["-mavx2", "-mbmi", "-mbmi2", "-mpopcnt"]


class BuildError(Exception):
    """Says what to install or to correct."""


@dataclass(frozen=True)
class Target:
    """`system` is linux, musllinux, macos or windows, and `processor` is x86_64 or aarch64."""

    system: str
    processor: str

    @staticmethod
    def here() -> "Target":
        system = {"darwin": "macos", "win32": "windows"}.get(sys.platform, sys.platform)
        if system == "linux" and "musl" in (sysconfig.get_config_var("HOST_GNU_TYPE") or ""):
            system = "musllinux"
        machine = "x86_64" if sysconfig.get_platform() == "win-amd64" else platform.machine().lower()
        return Target(system, {"arm64": "aarch64"}.get(machine, machine))

    @property
    def triple(self) -> str:
        """As zig names it, with the oldest system that the module will run on."""
        systems = {
            "linux": "linux-gnu.2.28",
            "musllinux": "linux-musl",
            "macos": "macos.11.0",
            "windows": "windows-gnu",
        }
        if self.system not in systems:
            raise BuildError(f"The default toolchain does not build for {self.system}. Name a compiler in CXX.")
        return f"{self.processor}-{systems[self.system]}"

    @property
    def wheel_platform(self) -> str:
        """A wheel's name for the systems that `triple` covers."""
        intel = self.processor == "x86_64"
        return {
            "linux": f"manylinux_2_28_{self.processor}",
            "musllinux": f"musllinux_1_2_{self.processor}",
            "macos": "macosx_11_0_x86_64" if intel else "macosx_11_0_arm64",
            "windows": "win_amd64" if intel else "win_arm64",
        }[self.system]

    @property
    def module_name(self) -> str:
        return "core.pyd" if self.system == "windows" else "core.abi3.so"


@dataclass(frozen=True)
class PythonFiles:
    """The folder of Python's headers, and for Windows that of `python3.lib`."""

    headers: Path
    libraries: Path

    @staticmethod
    def here() -> "PythonFiles":
        return PythonFiles(Path(sysconfig.get_path("include")), Path(sys.base_prefix) / "libs")

    @staticmethod
    def under(prefix: Path) -> "PythonFiles":
        """Of a Python that is installed there, perhaps for another system."""
        return PythonFiles(next(prefix.glob("include/python3*"), prefix / "include"), prefix / "libs")


@dataclass(frozen=True)
class Toolchain:
    compiler: list[str]
    linker: list[str]

    @staticmethod
    def choose(target: Target, *, sanitise: bool = False) -> "Toolchain":
        if named := os.environ.get("CXX") or ("g++" if sanitise else ""):  # zig has no address sanitiser.
            command = shlex.split(named, posix=os.name == "posix")
            if shutil.which(command[0]) is None:
                raise BuildError(f"There is no compiler {command[0]!r}. Install it, or correct or unset CXX.")
            return Toolchain(command, command)
        if importlib.util.find_spec("ziglang") is None:
            raise BuildError("There is no toolchain. Run `pip install ziglang`, or name a C++20 compiler in CXX.")
        zig = [sys.executable, "-m", "ziglang"]
        # Linking as C leaves out C++'s library, which zig would take minutes to compile.
        return Toolchain([*zig, "c++", "-target", target.triple], [*zig, "cc", "-target", target.triple, "-s"])


def build(module: Path, target: Target, python: PythonFiles, *, sanitise: bool = False) -> None:
    """Write the extension module, replacing any at that path only once the new one is whole."""
    if not (python.headers / "Python.h").exists():
        raise BuildError(
            f"Python's headers are not in {python.headers}. Install them, and try again: "
            "`apt install python3-dev` on Debian and Ubuntu, `dnf install python3-devel` on Fedora, "
            "or `apk add python3-dev` on Alpine."
        )
    toolchain = Toolchain.choose(target, sanitise=sanitise)
    mode = SANITISED if sanitise else FAST
    module.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=module.parent, prefix=".core-") as folder:
        scratch = Path(folder)
        write_unicode_table(scratch)
        compiler = [*toolchain.compiler, *LANGUAGE, *LEAN, *mode, *include_flags(python, scratch)]
        units = _units(target)
        objects = [str(scratch / f"{name}.o") for name in units]
        commands = [[*compiler, *flags, "-o", out] for flags, out in zip(units.values(), objects, strict=True)]
        with ThreadPoolExecutor(len(commands)) as pool:
            list(pool.map(_run, commands))
        built = scratch / module.name
        _run([*toolchain.linker, "-shared", *mode, *objects, *_link_flags(target, python), "-o", str(built)])
        built.replace(module)


def include_flags(python: PythonFiles, generated: Path) -> list[str]:
    return [f"-I{SOURCES}", f"-I{generated}", "-isystem", str(python.headers)]


def write_unicode_table(folder: Path) -> None:
    """As a list of numbers, which the core includes."""
    with zipfile.ZipFile(UNICODE_TABLE) as archive:
        array = archive.read("table.npy")
    (header_size,) = struct.unpack_from("<H", array, 8)
    words = struct.iter_unpack("<I", array[10 + header_size :])
    (folder / "unicode_table.inc").write_text("".join(f"{word},\n" for (word,) in words))


def _units(target: Target) -> dict[str, list[str]]:
    """The baseline comes first: of the library's templates that both copies share, a linker keeps the first."""
    module = str(SOURCES / "python" / "module.cpp")
    units = {
        "entry": ["-c", str(SOURCES / "python" / "entry.cpp")],
        "baseline": ["-c", module, "-Dshallows=shallows_baseline"],
    }
    if target.processor == "x86_64":
        units["avx2"] = ["-c", module, "-Dshallows=shallows_avx2", *AVX2]
    return units


def _link_flags(target: Target, python: PythonFiles) -> list[str]:
    if target.system == "windows":
        return [str(python.libraries / "python3.lib")]
    return ["-Wl,-undefined,dynamic_lookup"] if target.system == "macos" else []


def _run(command: list[str]) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise BuildError(f"The core did not compile.\n{shlex.join(command)}\n{done.stdout}{done.stderr}")


def _digest(sanitise: bool) -> str:
    """Of all that a build on this machine depends on."""
    digest = hashlib.sha256(repr((os.environ.get("CXX"), sanitise)).encode())
    for path in [Path(__file__), UNICODE_TABLE, *sorted(SOURCES.rglob("*.?pp"))]:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def install(package: Path, cache: Path = CACHE, *, sanitise: bool = False) -> None:
    """Put this machine's module in the package's folder, compiling only if the cache lacks it."""
    target = Target.here()
    cached, module = cache / _digest(sanitise), package / target.module_name
    if not cached.exists():
        build(cached, target, PythonFiles.here(), sanitise=sanitise)
    if not module.exists() or module.read_bytes() != cached.read_bytes():
        # Not in place, which would crash a process that has the old one loaded.
        Path(shutil.copy(cached, module.with_suffix(".new"))).replace(module)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cache", type=Path, default=CACHE, help="where finished builds are kept")
    install(PACKAGE, parser.parse_args().cache)


if __name__ == "__main__":
    try:
        main()
    except BuildError as error:
        sys.exit(str(error))
