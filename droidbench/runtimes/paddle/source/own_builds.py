"""The user's own builds of Paddle Lite, which take the place of the pinned downloads."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from droidbench.errors import Unavailable
from droidbench.provision import cache, manifest
from droidbench.record.base import Frozen

Product = Literal["benchmark_bin", "sdk"]
_DESCRIPTION = "build.json"


class Recipe(Frozen, frozen=True, kw_only=True):
    product: Product = "benchmark_bin"
    abi: str = "arm64-v8a"
    stl: str = "c++_static"
    api_level: int = 26  # Android 8
    opencl: bool = True
    fp16: bool = False
    profile: bool = False

    @property
    def name(self) -> str:
        features = [name for name in ("opencl", "fp16", "profile") if getattr(self, name)]
        return "-".join([self.product, self.abi, *features])


class Build(Frozen, frozen=True, kw_only=True):
    recipe: Recipe
    version: str | None = None  # the checkout's branch or tag, and its commit
    converter: str | None = None  # the version of the converter that goes with it
    created_ns: int = 0
    folder: str = ""

    @property
    def path(self) -> Path:
        """The executable, or the folder that holds the SDK's cxx/include and cxx/lib."""
        return Path(self.folder, self.recipe.product)

    @property
    def libs(self) -> tuple[Path, ...]:
        """The NDK's libraries that it needs on a phone."""
        return tuple(sorted(Path(self.folder).glob("libs/*")))


def registered(product: Product, abi: str, *, opencl: bool = False, profile: bool = False) -> Build | None:
    """The newest build that fits. A profile build is slow, so it never stands in for a timing one."""
    family = product if product != "sdk" else "paddle-lite-opencl" if opencl else "paddle-lite"
    if not profile and (entry := manifest.entries().get(f"{family}-{abi}")) and entry.replaced:
        return None  # the user has named another outright
    for build in builds():
        recipe = build.recipe
        if (recipe.product, recipe.abi, recipe.profile) == (product, abi, profile) and (recipe.opencl or not opencl):
            if cache.is_damaged(Path(build.folder)):
                raise Unavailable(
                    f"A file of your build {recipe.name} is missing or cut short.",
                    f"Build it again, or delete {build.folder} to go back to the download.",
                )
            return build
    return None


def builds() -> list[Build]:
    """Every build, the newest first."""
    found = []
    for file in cache.cache_root().glob(f"builds/*/{_DESCRIPTION}"):
        with suppress(OSError, ValueError, msgspec.DecodeError):
            build = replace(msgspec.json.decode(file.read_bytes(), type=Build), folder=str(file.parent))
            if cache.owner(file.parent) == file.parent and build.path.exists():
                found.append(build)
    return sorted(found, key=lambda build: -build.created_ns)


def register(build: Build, copy_into: Callable[[Path], None]) -> Build:
    """Keep a build in place of any earlier one of its recipe. `copy_into` puts its `path` and `libs` in a folder."""
    build = replace(build, created_ns=time.time_ns())

    def make(folder: Path) -> None:
        copy_into(folder)
        (folder / _DESCRIPTION).write_bytes(msgspec.json.encode(build))

    final = cache.entry("builds", build.recipe.name, build.recipe)
    with cache.lock(final):
        cache.fill(final, make)
    return replace(build, folder=str(final))
