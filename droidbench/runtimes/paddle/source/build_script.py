"""What Paddle Lite's build_android.sh takes, where it leaves its results, and what its failures mean."""

import re

from droidbench.errors import UsageError
from droidbench.runtimes.paddle.source.own_builds import Recipe

SCRIPT = "./lite/tools/build_android.sh"  # it joins $PWD and $0, so the path must be relative
ARCHES = {"arm64-v8a": "armv8", "armeabi-v7a": "armv7"}
STLS = ("c++_static", "c++_shared")
# Its CMake files know no earlier NDK, and name libraries that r26 removed.
NDK_RELEASES = range(17, 26)
ARMV7_FP16_NDK_RELEASES = range(22, 26)  # its documents say r21, which its CMake files refuse
_NEWEST_API_LEVEL = 40
_NETWORK = "It needs GitHub for its submodules, and bcebos.com for OpenCV and test data. Check https_proxy."
# What the log says, what that means, and the cure. The first that matches wins.
_FAILURES = (
    (r"No space left on device", "The disk is full.", "Free some space: a build takes several GB."),
    (r"signal 9|Killed signal|: Killed|out of memory", "The compiler ran out of memory.", "Give a lower --jobs."),
    (r"unsupported argument", "This checkout's script does not know a flag.", "Check out v2.10 or later."),
    (r"Must set ANDROID_NDK", "CMake did not get NDK_ROOT.", "Check that `cmake` is no wrapper, such as sudo."),
    (r"Could not find toolchain file", "The NDK is not whole.", "Unpack it again, or name another with --ndk."),
    (r"No toolchain for ABI", "CMake looked for gcc, which this NDK lacks.", "Check out v2.10 or later."),
    (r"Compatibility with CMake < [\d.]+ has been removed|may not be set to OLD", "This CMake is too new.",
     "Put CMake 3 first on PATH: `pip install 'cmake<4'`."),
    (r"No rule to make target .{0,400}cxx-stl|cxx-stl.{0,200}(No such file|missing)",
     "This NDK lacks libraries that the build names.", "Use r25c: leave out --ndk."),
    (r"Could not resolve host|unable to (access|resolve)|Failed to clone|clone of .{0,300} failed|"
     r"(?i:download(ing)? .{0,300}failed)|Connection timed out", "The build could not download what it needs.",
     _NETWORK),
    (r"not a git repository", "The build wants submodules, but this is no git checkout.",
     "Remove its third-party folder, which the script then downloads, or leave out --source."),
    (r"\$'\\r'|set: -\r", "The script has Windows line endings.", "Clone again with core.autocrlf=false."),
)  # fmt: skip


def check(recipe: Recipe) -> None:
    if recipe.abi not in ARCHES:
        raise UsageError(f"Paddle Lite does not build for {recipe.abi} on Android.", f"Use {' or '.join(ARCHES)}.")
    if recipe.stl not in STLS:
        raise UsageError(f"There is no STL called {recipe.stl!r}.", f"Use {' or '.join(STLS)}.")
    # A full build for armv7 has OpenCV in it, which needs what armv8 does.
    lowest = 16 if recipe.abi == "armeabi-v7a" and not _is_full(recipe) else 21
    if not lowest <= recipe.api_level <= _NEWEST_API_LEVEL:
        raise UsageError(f"This build cannot be for API level {recipe.api_level}.", f"Use {lowest} to 33.")


def ndk_releases(recipe: Recipe) -> range:
    return ARMV7_FP16_NDK_RELEASES if recipe.fp16 and recipe.abi == "armeabi-v7a" else NDK_RELEASES


def arguments(recipe: Recipe) -> list[str]:
    # Left to itself, the script turns to clang only after it has named the build folder for gcc. And on armv7 it
    # refuses exceptions unless it has seen clang by then.
    words = [f"--arch={ARCHES[recipe.abi]}", "--toolchain=clang", f"--android_stl={recipe.stl}"]
    words += [f"--android_api_level={recipe.api_level}", "--with_java=OFF"]  # --with_benchmark fails to turn it off
    features = {"opencl": recipe.opencl, "arm82_fp16": recipe.fp16, "profile": recipe.profile}
    if recipe.product == "sdk":  # the runner catches exceptions, and reads the cause in the log
        features |= {"extra": True, "exception": True, "log": True}
    else:
        features["benchmark"] = True
    words += [f"--with_{name}=ON" for name, on in features.items() if on]
    return [*words, "full_publish"] if _is_full(recipe) else words  # the build starts at that word


def build_folder(recipe: Recipe) -> str:
    """The script deletes this at each start. Profile and timing builds share it."""
    return f"build.lite.android.{ARCHES[recipe.abi]}.clang"


def products(recipe: Recipe) -> tuple[str, ...]:
    """Patterns for what the build must leave in its folder."""
    if recipe.product == "benchmark_bin":
        return ("lite/api/tools/benchmark/benchmark_bin",)
    return (
        "inference_lite_lib.android.*/cxx/include/paddle_api.h",
        "inference_lite_lib.android.*/cxx/lib/libpaddle_light_api_shared.so",
    )


def explain(log: str) -> tuple[str, str]:
    """The cause of a failed build, and its cure."""
    for pattern, cause, cure in _FAILURES:
        if re.search(pattern, log):
            return cause, cure
    lines = [line.strip() for line in log.splitlines() if line.strip()]
    if error := next((line for line in lines if re.search(r"\berror:|^CMake Error", line, re.IGNORECASE)), None):
        return f"Its first error: {error[:300]}", "release/v2.13 is known to build with NDK r25c."
    return f"Its last line: {lines[-1][:300]}" if lines else "It printed nothing.", ""


def _is_full(recipe: Recipe) -> bool:
    """Without full_publish, the script ignores --with_benchmark and --with_profile."""
    return recipe.product == "benchmark_bin" or recipe.profile
