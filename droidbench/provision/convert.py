"""Convert a raw Paddle model to a .nb on this computer, once for each backend and precision."""

import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Literal

from droidbench.errors import Failed, Unavailable, UsageError
from droidbench.models import mending
from droidbench.models.reading import read_model
from droidbench.programs.failures import diagnose
from droidbench.progress import Reporter
from droidbench.provision import cache, downloads, manifest, paddle_wheel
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
    """Return the cached .nb, made by the converter of this version if that can be had.

    `fp16` concerns ARM CPUs alone: a GPU's precision is chosen when the model is loaded.
    """
    places = _PLACES[backend, target]
    flags = [f"--valid_targets={places}", *(["--enable_fp16=true"] if fp16 and places == "arm" else [])]
    # The converter's output differs from run to run, so the key is what goes in.
    inputs = (sorted((name, sha256(file)) for name, file in _layout(info).items()), flags, sha256(_script()))

    def key(version: str) -> object:
        return inputs, version, paddle_wheel.identity(version)

    def converted(version: str, *, download_opt: bool) -> Path:
        def make(folder: Path) -> None:
            converter = _converter(version, reporter, download_opt)
            with reporter.task(f"convert {info.name} for {places}"):
                _stage(info, folder / "raw", mend=target == "x86" and mending.FLATTEN in info.operators)
                _run([*converter, *flags], info, folder)

        return cache.cached("converted", places, key(version), make) / _NB

    default = paddle_wheel.DEFAULT_VERSION
    if version and version != default:
        fell_back = cache.entry("converted", places, key(default)).exists()  # so no run waits for a blocked host again
        try:
            return converted(version, download_opt=not fell_back)
        except Unavailable as error:
            if not fell_back:
                paddle_wheel.python(reporter)
            reporter.say(f"{error.message} Using converter {default}, so the runtime will note the difference.")
    return converted(default, download_opt=False)


def _script() -> Path:
    return shipped("toolchain") / "paddle_convert.py"


def _converter(version: str, reporter: Reporter, download_opt: bool) -> list[str]:
    """The wheel or, since most of its versions need Python 3.7, the release's own `opt` program."""
    try:
        return [str(paddle_wheel.python(reporter, version)), "-I", str(_script())]
    except Unavailable:
        name = f"paddle-opt-{version}"
        if downloads.is_fetched(name) or (download_opt and name in manifest.entries()):
            with suppress(Unavailable, OSError, subprocess.SubprocessError):
                opt = str(downloads.fetch(name, reporter))
                subprocess.run([opt], stdin=subprocess.DEVNULL, capture_output=True, timeout=60, check=True)
                return [opt]
        raise


def _layout(info: ModelInfo) -> dict[str, Path]:
    """The model's files, under plain names that the converter expects."""
    graph = Path(info.path)
    if info.params:
        return {"__model__": graph, "__params__": Path(info.params)}
    weights = [file for file in map(Path, info.files) if file != graph]
    return {"__model__": graph} | {file.relative_to(graph.parent).as_posix(): file for file in weights}


def _stage(info: ModelInfo, folder: Path, *, mend: bool) -> None:
    for name, file in _layout(info).items():
        (staged := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if mend and name == "__model__":
            staged.write_bytes(mending.with_xshapes(file))
            continue
        try:
            staged.symlink_to(file)
        except OSError:  # Windows lets few users make links
            shutil.copyfile(file, staged)


def _run(argv: list[str], info: ModelInfo, folder: Path) -> None:
    argv += ["--model_file=raw/__model__", "--param_file=raw/__params__"] if info.params else ["--model_dir=raw"]
    try:
        done = subprocess.run(
            [*argv, "--optimize_out=model"], cwd=folder, timeout=TIMEOUT_S,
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
    hint = "Read the log. Another converter may do better: docs/toolchain.md says how to choose one."
    return Failed("crash", f"{message}The converter ended with status {status}, and no model.", hint, log)
