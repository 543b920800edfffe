"""llama.cpp, as a Runtime. Its structs change between builds, so it has no engine in the runner."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from droidbench.errors import Unavailable, UsageError
from droidbench.programs.base import Program
from droidbench.programs.stock.llama_bench import LlamaBench
from droidbench.progress import Reporter
from droidbench.provision import downloads, manifest
from droidbench.provision.build import Build
from droidbench.provision.compilers import HOST
from droidbench.record.backends import CPU, Backend
from droidbench.record.language import LLAMA_CPP
from droidbench.runtimes.base import Runtime
from droidbench.runtimes.formats import Format
from droidbench.runtimes.llama_cpp.model import MARK, read_gguf

_GGUF = Format(
    name="gguf", title="GGUF", noun="a .gguf", files=("*.gguf",), read=read_gguf,
    has_mark=lambda head: head.startswith(MARK),
)  # fmt: skip
_OWN = "Give your own with --binary, and its libraries with --lib."


class LlamaCpp(Runtime):
    name, title = LLAMA_CPP, "llama.cpp"
    formats = (_GGUF,)
    own_program = LlamaBench()
    only_generates = True

    def build(self, abi: str, backend: Backend, reporter: Reporter, profile: bool, libs: Sequence[Path]) -> Build:
        raise UsageError("llama.cpp has no runner.", "`droidbench llm` runs its models with llama-bench.")

    def stock_build(self, program: Program, abi: str, backend: Backend, reporter: Reporter, profile: bool) -> Build:
        if abi == HOST:
            if not (found := shutil.which(program.name)):
                raise Unavailable(f"{program.name} is not on the PATH.", "Install llama.cpp, or give it with --binary.")
            return Build(path=Path(found))
        name = f"llama-cpp-{abi}" if backend is CPU else f"llama-cpp-{backend.name}-{abi}"
        if not (entry := manifest.entries().get(name)):
            raise Unavailable(f"There is no download of {program.name} for {abi}.", _OWN)
        folder = downloads.fetch_entry(entry, reporter)
        libraries = [file for file in sorted(folder.glob(entry.libs or "")) if not _serves_another_program(file)]
        return Build(path=next(folder.glob(entry.holds or "")), libs=tuple(libraries), version=entry.version)


def _serves_another_program(library: Path) -> bool:
    """The archives hold every tool's library, and the NPU's, which are for another processor."""
    is_a_tool = library.stem.endswith("-impl") and "llama-bench" not in library.stem
    return is_a_tool or library.stem.startswith(("libmtmd", "libggml-htp"))
