"""Get a runtime's own benchmark program: the user's build of it, or the pinned download."""

from droidbench.errors import Unavailable, UsageError
from droidbench.progress import Reporter
from droidbench.provision import downloads, manifest
from droidbench.provision.build import Tool
from droidbench.runtimes.paddle.source import own_builds

_PUBLISHED = ("benchmark_bin", "benchmark_model")
_OTHERS = {
    "benchncnn": "Build benchncnn in ncnn's source tree",
    "mnn": "Build benchmark.out in MNN's source tree",
    "onnxruntime_perf_test": "Build it in ONNX Runtime's source tree",
}


def stock_tool(program: str, abi: str, reporter: Reporter, *, profile: bool = False) -> Tool:
    """`profile` asks for a program that can time operators, which for benchmark_bin is a build of its own."""
    if program not in _PUBLISHED:
        cure = f"{_OTHERS[program]}, and give" if program in _OTHERS else "Give"
        raise UsageError(f"{program} has no download.", f"{cure} it with --binary, and its libraries with --lib.")
    entry = manifest.entries().get(f"{program}-{abi}")
    cure = "Give your own with --binary."
    if program == "benchmark_bin":
        if build := own_builds.registered("benchmark_bin", abi, profile=profile):
            return Tool(path=build.path, libs=build.libs, version=build.version, converter=build.converter)
        if abi.startswith("arm"):
            command = f"droidbench toolchain build paddle-lite --abi {abi}{' --profile' if profile else ''}"
            cure = f"Build one with `{command}`, or give your own with --binary."
        if profile:
            raise Unavailable("Only a profile build of benchmark_bin times operators, and none is published.", cure)
    if not entry:
        raise Unavailable(f"There is no download of {program} for {'this computer' if abi == 'host' else abi}.", cure)
    return Tool(path=downloads.fetch_entry(entry, reporter), version=entry.version, converter=entry.converter)
