"""`droidbench toolchain`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from droidbench.cli.console import Json, Yes, new_app, print_json, reporter, say
from droidbench.paths import typed_path
from droidbench.record.backends import CPU, OPENCL

app, build = new_app(), new_app()
Abi = Annotated[str, typer.Option("--abi", metavar="ABI", help="arm64-v8a, armeabi-v7a, x86_64, or host.")]


@app.callback()
def _toolchain() -> None:
    """List, fetch and build binaries and models. `run` does so by itself; this is for doing it beforehand.

    \b
    Example:
      droidbench toolchain fetch benchmark_bin MobileNetV1
    """


@build.callback()
def _build() -> None:
    """Build droidbench's runner, or Paddle Lite.

    \b
    Example:
      droidbench toolchain build runner --runtime litert --abi arm64-v8a
    """


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List the pinned downloads, and your own builds of Paddle Lite.

    \b
    Example:
      droidbench toolchain list --json
    """
    from rich.table import Column, Table

    from droidbench.provision import cache
    from droidbench.runtimes import catalogue
    from droidbench.runtimes.paddle.source import own_builds
    from droidbench.text import printable

    items, builds = catalogue.items(), own_builds.builds()
    if as_json:
        own = [{"recipe": each.recipe, "version": each.version, **_paths(each.path, each.libs)} for each in builds]
        print_json({"cache": str(cache.cache_root()), "entries": items, "builds": own})
        return
    table = Table(Column("name", no_wrap=True), "version", "size", "source", "cached", box=None, pad_edge=False)
    for item in items:
        pinned = "confirmed" if item.confirmed else "unconfirmed" if item.source else "none"
        source = "yours" if item.replaced else pinned
        size = f"{item.size / 1e6:.0f} MB" if item.size else ""
        table.add_row(item.name, printable(item.version or ""), size, source, "yes" if item.fetched else "")
    from droidbench.report.terminal.printout import new_console

    new_console().print(table)
    print(printable(f"\nThe cache is {cache.cache_root()}"))
    for each in builds:
        print(printable(f"Your build {each.recipe.name} ({each.version}) is {each.folder}"))


@app.command()
def fetch(
    names: Annotated[list[str] | None, typer.Argument(metavar="NAME...", help="Names from `toolchain list`.")] = None,
    abi: Abi = "arm64-v8a",
    source: Annotated[
        str | None,
        typer.Option("--from", metavar="WHERE", help="A file, a URL, or a folder; with no name, all that it holds."),
    ] = None,
    sha256: Annotated[str | None, typer.Option(metavar="HASH", help="Accept this hash, not the known one.")] = None,
    accept_licence: Annotated[
        bool, typer.Option("--accept-licence", "--accept-license", help="Agree to the named entries' licences.")
    ] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Put downloads in the cache, and print where they are. A name may leave out its ABI.

    \b
    Examples:
      droidbench toolchain fetch benchmark_bin MobileNetV1
      droidbench toolchain fetch --from ~/Downloads
    """
    from droidbench.runtimes import catalogue

    asking = reporter(yes)
    asking.licences_accepted = accept_licence
    fetched = catalogue.fetch(names or [], abi, asking, source, sha256)
    document = {**_paths(fetched[0].path, fetched[0].libs), "fetched": fetched}
    _print(as_json, document, [each.path for each in fetched])


@build.command()
def runner(
    runtime: Annotated[str, typer.Option(metavar="<paddle-lite|onnxruntime|litert|...>", help="Its engine.")],
    abi: Abi = "arm64-v8a",
    opencl: Annotated[bool, typer.Option("--opencl", help="With a runtime library that has OpenCL.")] = False,
    profile: Annotated[bool, typer.Option("--profile", help="With your profile build of Paddle Lite.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Build the runner, and print its path and those of its libraries.

    \b
    Example:
      droidbench toolchain build runner --runtime litert --abi arm64-v8a
    """
    from droidbench.runtimes.catalogue import checked_abi
    from droidbench.runtimes.executables import runner_for

    made = runner_for(runtime, checked_abi(abi), reporter(yes), backend=OPENCL if opencl else CPU, profile=profile)
    _print(as_json, _paths(made.path, made.libs), [made.path, *made.libs])


@build.command("paddle-lite")
def paddle_lite(
    source: Annotated[
        Path | None,
        typer.Option(
            parser=typed_path, metavar="DIR", help="Your checkout, or a new folder to clone into. [default: cache]"
        ),
    ] = None,
    ref: Annotated[
        str | None, typer.Option(metavar="NAME", help="The branch or tag to clone. [default: release/v2.13]")
    ] = None,
    repository: Annotated[str | None, typer.Option(metavar="URL", help="Clone this copy, not GitHub's.")] = None,
    target: Annotated[Literal["benchmark_bin", "sdk"], typer.Option(help="The runner needs sdk.")] = "benchmark_bin",
    abi: Annotated[
        str, typer.Option("--abi", "--arch", metavar="ABI", help="arm64-v8a (armv8) or armeabi-v7a (armv7).")
    ] = "arm64-v8a",
    stl: Annotated[Literal["c++_static", "c++_shared"], typer.Option(help="The C++ library.")] = "c++_static",
    api_level: Annotated[int, typer.Option(help="Android's API level.")] = 26,
    opencl: Annotated[bool, typer.Option(help="OpenCL kernels.")] = True,
    fp16: Annotated[bool, typer.Option("--fp16", help="fp16 kernels for ARMv8.2 CPUs.")] = False,
    profile: Annotated[bool, typer.Option("--profile", help="For `droidbench profile`; never used to time.")] = False,
    ndk: Annotated[
        Path | None, typer.Option(parser=typed_path, metavar="DIR", help="This NDK. [default: found, or fetched]")
    ] = None,
    jobs: Annotated[int | None, typer.Option("--jobs", "-j", min=1, help="Compilers at once.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check, and print the commands.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Cross-build Paddle Lite with its own script. `run` and `profile` then use the result.

    \b
    Examples:
      droidbench toolchain build paddle-lite --profile
      droidbench toolchain build paddle-lite --source ~/Paddle-Lite --target sdk --fp16
    """
    from droidbench.runtimes.catalogue import checked_abi
    from droidbench.runtimes.paddle.source import cross_build
    from droidbench.runtimes.paddle.source.own_builds import Recipe

    recipe = Recipe(
        product=target, abi=checked_abi(abi), stl=stl, api_level=api_level, opencl=opencl, fp16=fp16, profile=profile
    )
    order = cross_build.Order(recipe=recipe, source=source, ref=ref, repository=repository, ndk=ndk, jobs=jobs)
    if dry_run:
        commands = cross_build.rehearse(order, reporter())
        _print(as_json, {"path": None, "libs": [], "commands": commands}, commands)
        return
    made, log = cross_build.build(order, reporter(yes))
    program = " --program benchmark_bin" if target == "benchmark_bin" else ""
    say(f"`droidbench {'profile' if profile else 'run'}{program}` now uses this build.")
    _print(as_json, {**_paths(made.path, made.libs), "log": str(log)}, [made.path, *made.libs])


def _paths(path: Path | str, libs: Sequence[Path | str]) -> dict[str, object]:
    return {"path": str(path), "libs": [str(lib) for lib in libs]}


def _print(as_json: bool, document: dict[str, object], lines: Sequence[object]) -> None:
    from droidbench.text import printable

    if as_json:
        print_json(document)
    else:
        print(printable("\n".join(map(str, lines))))


app.add_typer(build, name="build")
