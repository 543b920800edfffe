"""Small archives and folders that are laid out as the vendors' are."""

import gzip
import io
import stat
import tarfile
import zipfile
from typing import NamedTuple


class Link(NamedTuple):
    target: str
    hard: bool = False


class Program(bytes):
    """Contents that have the run bit."""


def tar_gz(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, content in members.items():
            item = tarfile.TarInfo(name)
            if isinstance(content, Link):
                item.type, item.linkname = tarfile.LNKTYPE if content.hard else tarfile.SYMTYPE, content.target
                tar.addfile(item)
            else:
                item.size, item.mode = len(content), 0o4755 if isinstance(content, Program) else 0o600
                tar.addfile(item, io.BytesIO(content))
    return gzip.compress(buffer.getvalue(), mtime=0)


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            item = zipfile.ZipInfo(name)
            mode = (
                stat.S_IFLNK | 0o777 if isinstance(content, Link) else 0o755 if isinstance(content, Program) else 0o644
            )
            item.external_attr = mode << 16
            archive.writestr(item, content.target if isinstance(content, Link) else content, compression)
    return buffer.getvalue()


def under(folder, members):
    return {f"{folder}/{name}": content for name, content in members.items()}


def write(folder, members):
    for name, content in members.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            path.symlink_to(content.target)
        else:
            path.write_bytes(content)
            path.chmod(0o755 if isinstance(content, Program) else 0o644)
    return folder


LLVM = "toolchains/llvm/prebuilt/linux-x86_64"


def ndk(revision="25.2.9519653"):
    return {
        "source.properties": f"Pkg.Desc = Android NDK\nPkg.Revision = {revision}\n".encode(),
        "ndk-build": Program(b"#!/bin/sh\n"),
        "build/cmake/android.toolchain.cmake": b"",
        f"{LLVM}/bin/clang-14": Program(b"#!/bin/sh\n"),
        f"{LLVM}/bin/clang": Link("clang-14"),
        f"{LLVM}/bin/clang++": Link("clang"),
        f"{LLVM}/sysroot/usr/lib/aarch64-linux-android/libc++_shared.so": b"libc++ for arm64",
        f"{LLVM}/sysroot/usr/lib/arm-linux-androideabi/libc++_shared.so": b"libc++ for armv7",
        f"{LLVM}/lib64/clang/14.0.7/lib/linux/aarch64/libomp.so": b"libomp for arm64",
    }


SDK = {
    "cxx/include/paddle_api.h": b"",
    "cxx/include/paddle_place.h": b"",
    "cxx/lib/libpaddle_light_api_shared.so": Program(b"library"),
    "demo/cxx/README.md": b"",
}
# For Windows' limit of 260 characters: a profile's folder in a company, and the deepest paths of two archives.
LONG_USER = "alexandra.featherstone.EXAMPLE-CORP"
_JAVA_DEMO = "demo/java/android/PaddlePredictor/app/src"
WHOLE_SDK = under(
    "inference_lite_lib.armv7.clang.with_exception.with_extra.with_cv.opencl",
    SDK
    | {
        "cxx/lib/libpaddle_api_light_bundled.a": b"",
        "java/so/libpaddle_lite_jni.so": b"",
        f"{_JAVA_DEMO}/androidTest/java/com/baidu/paddle/lite/ExampleInstrumentedTest.java": b"",
    },
)
_WINDOWS_LLVM = "toolchains/llvm/prebuilt/windows-x86_64"
_SHADERC = "sources/third_party/shaderc/third_party/spirv-tools"
WINDOWS_NDK = under(
    "android-ndk-r25c",
    {
        "source.properties": b"Pkg.Revision = 25.2.9519653\n",
        "ndk-build.cmd": b"",
        f"{_WINDOWS_LLVM}/bin/clang.exe": b"",
        f"{_WINDOWS_LLVM}/lib64/clang/14.0.7/lib/linux/libclang_rt.ubsan_standalone_cxx-aarch64-android.a": b"",
        f"{_WINDOWS_LLVM}/sysroot/usr/include/linux/netfilter/nf_conntrack_tuple_common.h": b"",
        f"{_SHADERC}/source/fuzz/fuzzer_pass_replace_adds_subs_muls_with_carrying_extended.cpp": b"",
    },
)
AAR = {
    "AndroidManifest.xml": b"",
    "headers/onnxruntime_c_api.h": b"",
    "jni/arm64-v8a/libonnxruntime.so": b"arm64",
    "jni/armeabi-v7a/libonnxruntime.so": b"armv7",
    "jni/x86_64/libonnxruntime.so": b"x86_64",
}
MODEL = {"inference.pdmodel": b"graph", "inference.pdiparams": b"weights", "._inference.pdmodel": b"from macOS"}


def wheel(project, version, tag, members):
    """Its file's name, and its contents."""
    info = {
        "METADATA": f"Metadata-Version: 2.1\nName: {project}\nVersion: {version}\n".encode(),
        "WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n".encode(),
        "RECORD": b"",
    }
    return f"{project}-{version}-{tag}.whl", zipped(members | under(f"{project}-{version}.dist-info", info))
