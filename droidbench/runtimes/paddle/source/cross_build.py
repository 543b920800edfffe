"""Cross-build Paddle Lite with its own script, and register the result."""

import itertools
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from droidbench.errors import Unavailable
from droidbench.progress import Reporter, Task
from droidbench.provision import cache, downloads, ndk
from droidbench.provision.manifest import redacted
from droidbench.runtimes.paddle.source import build_script, checkout, host, own_builds
from droidbench.runtimes.paddle.source.own_builds import Build, Recipe

_OURS = ".droidbench"  # marks a build folder that may be deleted
_NDK_LIBRARIES = ("libc++_shared.so", "libomp.so")
_LOG_TAIL_BYTES = 200_000


@dataclass(frozen=True, kw_only=True)
class Order:
    recipe: Recipe
    source: Path | None = None  # a checkout, or a folder to clone into; None is a clone in the cache
    ref: str | None = None
    repository: str | None = None
    ndk: Path | None = None
    jobs: int | None = None

    @property
    def threads(self) -> int:
        given = os.environ.get("LITE_BUILD_THREADS", "")
        return self.jobs or (int(given) if re.fullmatch(r"[1-9][0-9]{0,3}", given) else min(os.cpu_count() or 4, 16))


def rehearse(order: Order, reporter: Reporter) -> list[str]:
    """Make the checks of a build, and return its shell commands. Nothing is fetched or built."""
    recipe, source, root = _checked(order, reporter)
    link = f"{_scratch_parent()}/droidbench-XXXX/{host.ndk_name(root)}"
    commands = [] if source.exists() else [checkout.clone_command(source, order.ref, order.repository)]
    if not root:
        reporter.say("No NDK that fits was found, so r25c would be fetched.")
    commands += [["ln", "-s", str(root), link] if root else ["droidbench", "toolchain", "fetch", "ndk"]]
    settings = [f"{name}={value}" for name, value in host.variables(link, order.threads).items()]
    commands += [["cd", str(source)], ["env", *settings, *_command(recipe)]]
    return [redacted(shlex.join(command)) for command in commands]


def build(order: Order, reporter: Reporter) -> tuple[Build, Path]:
    """Return the registered build, and its log."""
    recipe, source, root = _checked(order, reporter)
    python = host.python(reporter)
    root = root or host.whole(downloads.fetch("ndk", reporter))
    log = cache.entry("builds", time.strftime("log-%Y%m%d-%H%M%S"), (os.getpid(), time.time_ns())).with_suffix(".log")
    # Two builds in one tree would share the build folder.
    guard = source if cache.owner(source) else cache.entry("builds", "Paddle-Lite", str(source))
    with cache.locked(guard, reporter), cache.lock(log.with_suffix("")):
        if not source.exists():
            checkout.clone(source, order.ref, order.repository, reporter)
        version = checkout.version(source)
        folder = source / build_script.build_folder(recipe)
        _make_way(folder, reporter)
        reporter.say(f"Building {recipe.name} in {source}, which takes a while. The log is {log}")
        try:
            with tempfile.TemporaryDirectory(prefix="droidbench-", dir=_scratch_parent()) as scratch:
                env = host.environment(Path(scratch), root, python, order.threads)
                with reporter.task("build Paddle Lite", 100) as task:
                    status = _run(_command(recipe), source, env, log, task)
        finally:
            with suppress(OSError):
                (folder / _OURS).touch()
        made = [next(folder.glob(pattern), None) for pattern in build_script.products(recipe)]
        if status or not all(made):
            raise _failure(status, recipe, log)
        result = Build(recipe=recipe, version=version, converter=checkout.converter(version))
        return own_builds.register(result, lambda kept: _keep(list(filter(None, made)), kept, recipe, root)), log


def _checked(order: Order, reporter: Reporter) -> tuple[Recipe, Path, Path | None]:
    recipe = order.recipe
    build_script.check(recipe)
    if recipe.product == "benchmark_bin" and not recipe.opencl:
        reporter.say("Paddle Lite's script always builds benchmark_bin with OpenCL.")
        recipe = replace(recipe, opencl=True)
    host.check_programs(reporter)
    source = checkout.place(order.source, order.ref, order.repository)
    if order.ndk:
        root: Path | None = host.named_ndk(order.ndk, recipe, reporter)
    else:
        root = ndk.find_ndk(build_script.ndk_releases(recipe), reporter)
    return recipe, source, root and host.whole(root)


def _command(recipe: Recipe) -> list[str]:
    return ["bash", build_script.SCRIPT, *build_script.arguments(recipe)]  # a zip of the source has no run bits


def _scratch_parent() -> str:
    usual = tempfile.gettempdir()
    return usual if checkout.is_plain(Path(usual)) else "/tmp"


def _make_way(folder: Path, reporter: Reporter) -> None:
    """The script would delete the user's own build. And what an earlier one left must not pass for this one's."""
    if (folder / _OURS).exists():
        cache.remove(folder)
    elif os.path.lexists(folder):
        names = (folder.with_name(f"{folder.name}.kept{number}") for number in itertools.count(1))
        kept = folder.rename(next(name for name in names if not os.path.lexists(name)))
        reporter.say(f"The script deletes {folder.name}, so the earlier build was moved to {kept}")


def _run(argv: list[str], source: Path, env: dict[str, str], log: Path, task: Task) -> int:
    with log.open("wb", buffering=0) as file:
        file.write(f"$ cd {source} && {shlex.join(argv)}\n".encode())
        with subprocess.Popen(
            argv, cwd=source, env=env, start_new_session=True,
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        ) as script:  # fmt: skip
            try:
                percent = 0
                for line in script.stdout or ():
                    file.write(line)
                    if found := re.match(rb"\[ *(\d{1,3})%\]", line):
                        task.advance(int(found[1]) - percent)
                        percent = int(found[1])
                return script.wait()
            except BaseException:
                with suppress(OSError):
                    os.killpg(script.pid, signal.SIGKILL)  # make's compilers too
                raise


def _failure(status: int, recipe: Recipe, log: Path) -> Unavailable:
    with log.open("rb") as file:
        file.readline()
        file.seek(max(file.tell(), log.stat().st_size - _LOG_TAIL_BYTES))
        cause, cure = build_script.explain(file.read().decode(errors="replace"))
    ending = f"failed with status {status}" if status else f"left no {recipe.product}"
    return Unavailable(f"Paddle Lite's build {ending}. {cause}", f"{cure} The log is {log}".strip())


def _keep(made: list[Path], kept: Path, recipe: Recipe, root: Path) -> None:
    """Copy the result out, with the NDK's libraries that it names."""
    binary = made[-1]
    if recipe.product == "sdk":
        shutil.copytree(made[0].parent, kept / "sdk/cxx/include")
        (kept / "sdk/cxx/lib").mkdir()
        shutil.copy(binary, kept / "sdk/cxx/lib")
    else:
        Path(shutil.copy(binary, kept / recipe.product)).chmod(0o755)
    contents = binary.read_bytes()
    for name in _NDK_LIBRARIES:
        needed = name == f"lib{recipe.stl}.so" or f"\0{name}\0".encode() in contents
        if needed and (library := ndk.library(root, recipe.abi, name)):
            (kept / "libs").mkdir(exist_ok=True)
            shutil.copy(library, kept / "libs")
