"""Convert a raw Paddle model to a .nb on this computer, once for each backend and precision."""

import shutil
import subprocess
from pathlib import Path
from typing import Literal

from droidbench.errors import Failed, Unavailable, UsageError
from droidbench.models.reading import read_model
from droidbench.programs.failures import diagnose
from droidbench.progress import Reporter
from droidbench.provision import cache, paddle_wheel
from droidbench.provision.hashes import sha256
from droidbench.record.model import ModelInfo
from droidbench.shipped import shipped

TIMEOUT_S = 1800
# The OpenCL places include the CPU's kernels, for the operators that OpenCL lacks.
_PLACES = {("cpu", "arm"): "arm", ("opencl", "arm"): "opencl", ("cpu", "x86"): "x86", ("opencl", "x86"): "x86_opencl"}
_NB = "model.nb"


def convert(
    info: ModelInfo,
    *,
    backend: str,
    target: Literal["arm", "x86"],
    fp16: bool,
    reporter: Reporter,
    version: str | None = None,
) -> Path:
    """Return the cached .nb. `fp16` concerns ARM CPUs alone: a GPU's precision is chosen when the model is loaded."""
    places = _PLACES[backend, target]
    flags = [f"--places={places}", *(["--fp16"] if fp16 and places == "arm" else [])]
    script = shipped("toolchain") / "paddle_convert.py"
    # The converter's output differs from run to run, so the key is what goes in.
    inputs = (sorted((name, sha256(file)) for name, file in _layout(info).items()), flags, sha256(script))

    def place(version: str) -> Path:
        return cache.entry("converted", places, (inputs, version))

    def make(folder: Path) -> None:
        python = paddle_wheel.python(reporter, chosen)
        with reporter.task(f"convert {info.name} for {places}"):
            _run([str(python), "-I", str(script), *flags], info, folder)

    chosen, default = version or paddle_wheel.DEFAULT_VERSION, paddle_wheel.DEFAULT_VERSION
    if chosen != default and not place(chosen).exists():
        try:
            paddle_wheel.python(reporter, chosen)
        except Unavailable as error:
            if not paddle_wheel.has_wheel():
                raise
            if not place(default).exists():
                reporter.say(f"{error.message} Converting with {default}; the runtime will note the difference.")
            chosen = default
    return cache.cached("converted", places, (inputs, chosen), make) / _NB


def _layout(info: ModelInfo) -> dict[str, Path]:
    """The model's files, under plain names that the converter expects."""
    graph = Path(info.path)
    if info.params:
        return {"__model__": graph, "__params__": Path(info.params)}
    weights = [file for file in map(Path, info.files) if file != graph]
    return {"__model__": graph} | {file.relative_to(graph.parent).as_posix(): file for file in weights}


def _run(argv: list[str], info: ModelInfo, folder: Path) -> None:
    for name, file in _layout(info).items():
        (staged := folder / "raw" / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            staged.symlink_to(file)
        except OSError:  # Windows lets few users make links
            shutil.copyfile(file, staged)
    argv += ["--model=raw/__model__", "--params=raw/__params__"] if info.params else ["--model=raw"]
    try:
        done = subprocess.run(
            [*argv, "--out=model"], cwd=folder, timeout=TIMEOUT_S,
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        )  # fmt: skip
    except subprocess.TimeoutExpired as error:
        log = (error.output or b"").decode(errors="replace")
        raise Failed("timeout", f"Converting {info.name} took over {TIMEOUT_S} s.", "Give a .nb.", log) from None
    log = done.stdout.decode(errors="replace")
    if done.returncode or not (folder / _NB).exists():  # it can exit with 0 having written nothing
        raise _failure(info, log, done.returncode)
    try:
        read_model(folder / _NB)
    except UsageError:
        raise Failed("no_space", f"The converter cut {info.name} short.", "Check the cache's disk.", log) from None
    cache.remove(folder / "raw")


def _failure(info: ModelInfo, log: str, status: int) -> Failed:
    known = diagnose(log)
    message = f"Cannot convert {info.name}. "
    if known and known.cause == "unsupported_op":
        hint = "Try another backend, or export the model without these operators."
        return Failed(known.cause, message + known.message, hint, log)
    if known and known.cause != "crash":
        return Failed(known.cause, message + known.message, known.hint, log)
    if known:  # one of the converter's own checks
        hint = "Export it again with Paddle 2.6 or earlier, which Paddle Lite knows best."
        return Failed("bad_model", message + known.message.replace("The program crashed", "It was refused"), hint, log)
    hint = "Read the log. Another converter may do better: see `converter` in docs/toolchain.md."
    if "flatten_contiguous_range" in info.operators:
        hint = "For x86, converter 2.13 crashes on `flatten`. Export the model with `reshape` in its place."
    return Failed("crash", f"{message}The converter ended with status {status}, and no model.", hint, log)
