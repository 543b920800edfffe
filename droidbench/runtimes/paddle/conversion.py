"""Convert a raw Paddle model to a .nb on this computer, once for each backend and precision."""

import re
import shutil
import subprocess
from pathlib import Path
from typing import Literal

from droidbench.errors import Failed, Unavailable
from droidbench.models.binary import Malformed, mapped
from droidbench.programs.failures import diagnose
from droidbench.progress import Reporter
from droidbench.provision import cache, downloads, manifest
from droidbench.provision.hashes import sha256
from droidbench.record.model import ModelInfo
from droidbench.runtimes.paddle import mends, paddlelite
from droidbench.runtimes.paddle.nb_model import read_nb
from droidbench.runtimes.paddle.paddlelite import DEFAULT_VERSION
from droidbench.shipped import shipped

TIMEOUT_S = 1800
# The OpenCL places include the CPU's kernels, for the operators that OpenCL lacks.
_PLACES = {("cpu", "arm"): "arm", ("opencl", "arm"): "opencl", ("cpu", "x86"): "x86", ("opencl", "x86"): "x86_opencl"}
_GRAPH, _NB = "__model__", "model.nb"
_OPT_PREFIX = "paddle-opt-"
_LOG_PREFIX = re.compile(r"\[F [^\]]{1,200}\] ")  # the time, and a place in Paddle Lite's source


def convert(
    info: ModelInfo,
    *,
    backend: str,
    cpu: Literal["arm", "x86"],
    fp16: bool,
    reporter: Reporter,
    version: str | None = None,
    any_release: bool = False,
) -> Path:
    """Return the cached .nb, made by the converter of this version if that can be had, or else by the default one.

    `any_release` lets the other releases' converters follow those two. `fp16` concerns ARM CPUs alone: a GPU's
    precision is chosen when the model is loaded.
    """
    places, wanted = _PLACES[backend, cpu], version or DEFAULT_VERSION
    flags = [f"--valid_targets={places}", *(["--enable_fp16=true"] if fp16 and places == "arm" else [])]
    # The converter's output differs from run to run, so the key is what goes in.
    inputs = (sorted((name, sha256(file)) for name, file in _layout(info).items()), flags, sha256(_script()))

    def key(release: str) -> object:
        return inputs, _mending_key(needs_of(cpu, wanted, release)), wanted, release, paddlelite.identity(release)

    def converted(release: str, *, download_opt: bool) -> Path:
        def make(folder: Path) -> None:
            converter = _converter(release, reporter, download_opt)
            graph = mended_graph(info, needs_of(cpu, wanted, release), reporter)
            _stage(_layout(info) | {_GRAPH: graph}, folder / "raw")
            with reporter.task(f"convert {info.name} for {places}"):
                _run(
                    [*converter, *flags],
                    info,
                    folder,
                    f"Paddle Lite {release} cannot convert {info.name} for {places}.",
                )

        return cache.cached("converted", places, key(release), make) / _NB

    others = [name.removeprefix(_OPT_PREFIX) for name in manifest.entries() if name.startswith(_OPT_PREFIX)]
    releases = list(dict.fromkeys([wanted, DEFAULT_VERSION, *(others if any_release else ())]))
    lacking: list[Unavailable] = []
    for position, release in enumerate(releases, 1):
        # Once a later one has been the way out, no run waits for a blocked host again.
        settled = any(cache.entry("converted", places, key(later)).exists() for later in releases[position:])
        try:
            nb = converted(release, download_opt=not settled)
        except Unavailable as error:
            lacking.append(error)
            continue
        except Failed as error:
            if lacking:  # the right converter may well take it
                raise Failed(error.cause, f"{error.message} {lacking[0].message}", lacking[0].hint, error.log) from None
            raise
        if lacking:
            reporter.say(f"{lacking[0].message} Using converter {release}, so the runtime will note the difference.")
        return nb
    raise all_of(lacking)


def all_of(errors: list[Unavailable]) -> Unavailable:
    """One error for several ways that are all closed. Any one of its cures will do."""
    messages, hints = (dict.fromkeys(texts) for texts in zip(*((e.message, e.hint) for e in errors), strict=True))
    return Unavailable(" ".join(messages), " ".join(filter(None, hints)))


def mended_graph(info: ModelInfo, needs: mends.Needs, reporter: Reporter) -> Path:
    """The model's graph as Paddle Lite needs it: its own file, or a cached copy."""

    def make(folder: Path) -> None:
        try:
            mended = mends.mend(Path(info.path), needs)
        except Malformed as fault:
            raise Failed("bad_model", f"Cannot read {info.path}: {fault}.", "Copy or export the model again.") from None
        if mended.operators:
            (folder / _GRAPH).write_bytes(mended.graph)
            names = ", ".join(mended.operators)
            reporter.say(f"Converting a copy of {info.name} with these operators rewritten for Paddle Lite: {names}.")

    copy = cache.cached("converted", "mended", (sha256(Path(info.path)), _mending_key(needs)), make) / _GRAPH
    return copy if copy.exists() else Path(info.path)


def needs_of(cpu: str, *releases: str | None) -> mends.Needs:
    """The releases are the runtime's and the converter's; None is one that is not known."""
    old = any((release or DEFAULT_VERSION).startswith(("2.12", "2.13")) for release in releases)
    return mends.Needs(before_2_14=old, x86=cpu == "x86")


def _mending_key(needs: mends.Needs) -> object:
    return needs, sha256(Path(mends.__file__))


def _script() -> Path:
    return shipped("toolchain") / "paddle_convert.py"


def _converter(version: str, reporter: Reporter, download_opt: bool) -> list[str]:
    """The wheel or, since most of its versions need Python 3.7, the release's own `opt` program."""
    try:
        return [str(paddlelite.python(reporter, version)), "-I", str(_script())]
    except Unavailable as no_wheel:
        entry = manifest.entries().get(name := _OPT_PREFIX + version)
        if not (downloads.is_fetched(name) or (download_opt and entry and (entry.url or entry.path))):
            raise
        try:
            return [_started(downloads.fetch(name, reporter), version)]
        except Unavailable as no_program:
            raise all_of([no_wheel, no_program] if paddlelite.has_wheel() else [no_program]) from None


def _started(opt: Path, version: str) -> str:
    try:
        subprocess.run([opt], stdin=subprocess.DEVNULL, capture_output=True, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError) as error:
        why = error.strerror if isinstance(error, OSError) else "it failed when it was tried"
        cure = f"Name a build for this computer as {_OPT_PREFIX}{version} in DROIDBENCH_MANIFEST."
        if manifest.host() == ("darwin", "arm64"):
            cure = "It may need Rosetta: run `softwareupdate --install-rosetta`."
        raise Unavailable(f"The `opt` program of Paddle Lite {version} does not start: {why}.", cure) from None
    return str(opt)


def _layout(info: ModelInfo) -> dict[str, Path]:
    """The model's files, under plain names that the converter expects."""
    graph = Path(info.path)
    if info.params:
        return {_GRAPH: graph, "__params__": Path(info.params)}
    weights = [file for file in map(Path, info.files) if file != graph]
    return {_GRAPH: graph} | {file.relative_to(graph.parent).as_posix(): file for file in weights}


def _stage(files: dict[str, Path], folder: Path) -> None:
    for name, file in files.items():
        (staged := folder / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            staged.symlink_to(file)
        except OSError:  # Windows lets few users make links
            shutil.copyfile(file, staged)


def _run(argv: list[str], info: ModelInfo, folder: Path, refusal: str) -> None:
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
        raise _failure(refusal, log, done.returncode)
    try:
        with mapped(folder / _NB) as file:
            read_nb(file, folder / _NB)
    except Malformed:
        raise Failed("no_space", f"The converter cut {info.name} short.", "Check the cache's disk.", log) from None
    cache.remove(folder / "raw")


def _failure(refusal: str, log: str, status: int) -> Failed:
    known = diagnose(log)
    hint = "Another release may take it: docs/toolchain.md says how to choose one. Or export the model as ONNX."
    if known and known.cause == "unsupported_op":
        names = re.search(r"These unsupported ops are: '([^'\n]{1,300})'", log)
        why = f"It has no kernel for: {names[1]}." if names else known.message
        return Failed(known.cause, f"{refusal} {why}", "Export the model without such operators, or as ONNX.", log)
    if known and known.cause != "crash":
        return Failed(known.cause, f"{refusal} {known.message}", known.hint, log)
    if known:  # one of the converter's own checks
        why = _LOG_PREFIX.sub("", known.message.replace("The program crashed", "It was refused"))
        return Failed("bad_model", f"{refusal} {why}", hint, log)
    return Failed("crash", f"{refusal} The converter ended with status {status}, and no model.", hint, log)
