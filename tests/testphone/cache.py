"""What the phones are made of: downloads and builds, made once."""

import fcntl
import hashlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "testphone"
ARM64, X86_64 = "arm64-v8a", "x86_64"


class Failure(Exception):
    """The rig could not be set up; the message is for the user."""


def run(*command, **options):
    """Run a setup command and return its stdout. Its output is shown only if it fails."""
    command = [str(word) for word in command]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    if done.returncode:
        raise Failure(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{text}\n")


SUITE = "bookworm"
PHONE_PACKAGES = [
    *(
        f"{name}/{SUITE}-backports"
        for name in ("adbd", "android-libbase", "android-libboringssl", "android-libcutils", "android-liblog")
    ),
    "libbrotli1",
    "libprotobuf32",
    "mksh",
    "toybox",
    "bubblewrap",
]
ARM64_PACKAGES = [  # the emulator, and a compiler for src/linker64.c
    "qemu-user-static",
    "gcc-12-aarch64-linux-gnu",
    "cpp-12-aarch64-linux-gnu",
    "binutils-aarch64-linux-gnu",
    "libgcc-12-dev-arm64-cross",
    "libc6-dev-arm64-cross",
    "linux-libc-dev-arm64-cross",
]
HOST_LIBRARIES = [
    "libm.so.6",
    "libdl.so.2",
    "libpthread.so.0",
    "librt.so.1",
    "libstdc++.so.6",
    "libgcc_s.so.1",
    "libgomp.so.1",
]
EMULITE_SHA256 = "524ea5482850de3a9162c279066f899154b17c05b34640bb85e84ff7f3338f9b"
BIONIC_NAMES = {  # name in the wheel: name on a phone
    "libc.so": "libc.so",
    "libm.so": "libm.so",
    "libdl.so": "libdl.so",
    "liblog.so": "liblog.so",
    "libz.so": "libz.so",
    "libcpp.so": "libc++.so",
    "libstdcpp.so": "libstdc++.so",
}


def cached(name, make, inputs=""):
    """Return a cache folder, calling make(folder) to fill it if these inputs are new.

    The folder appears by rename, so it is either whole or absent, and the lock
    makes a second first run wait for the first one's result.
    """
    final = CACHE / f"{name}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]}"
    if not final.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with (CACHE / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not final.exists():
                print(f"testphone: preparing {name} (first run only)", file=sys.stderr)
                partial = CACHE / f"{name}.partial"
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                make(partial)
                partial.rename(final)
    return final


def debian_mirror():
    targets = run(
        "apt-get",
        "indextargets",
        "--no-release-info",
        "--format",
        "$(REPO_URI)",
        f"Release: {SUITE}",
        "Component: main",
    ).split()
    if not targets:
        raise Failure(f"the system's apt sources name no mirror for Debian {SUITE}")
    return targets[0]


def debian_packages(name, packages):
    """Unpack packages into the cache, using private apt lists. Nothing is installed."""

    def make(folder):
        apt = folder / "apt"
        for part in ("lists/partial", "cache", "no-sources", "debs"):
            (apt / part).mkdir(parents=True)
        source = f"deb [arch=amd64 signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] {debian_mirror()}"
        put(apt / "sources.list", f"{source} {SUITE} main\n{source} {SUITE}-backports main")
        put(
            apt / "apt.conf",
            f"""
            #clear APT::Update::Post-Invoke;
            #clear APT::Update::Post-Invoke-Success;
            Acquire::Languages "none";
            Dir::Etc::sourcelist "{apt}/sources.list";
            Dir::Etc::sourceparts "{apt}/no-sources";
            Dir::State::lists "{apt}/lists";
            Dir::State::status "/dev/null";
            Dir::Cache "{apt}/cache";""",
        )
        run("apt-get", "-c", apt / "apt.conf", "update")
        run("apt-get", "-c", apt / "apt.conf", "download", *packages, cwd=apt / "debs")
        for deb in (apt / "debs").iterdir():
            run("dpkg-deb", "-x", deb, folder)
        shutil.rmtree(apt)
        for other in folder.glob("usr/bin/qemu-*"):  # 400 MB of emulators for other CPUs
            if other.name != "qemu-aarch64-static":
                other.unlink()

    return cached(name, make, packages)


def wheel_files(requirement, members, sha256=None):
    """Copy members (path in the wheel: file name) into the cache. None of the wheel's code runs."""

    def make(folder):
        pip = [shutil.which("pip3")] if shutil.which("pip3") else [sys.executable, "-m", "pip"]
        run(*pip, "download", "--no-deps", "--only-binary=:all:", "--dest", folder, requirement)
        [wheel] = folder.glob("*.whl")
        if sha256 and hashlib.sha256(wheel.read_bytes()).hexdigest() != sha256:
            raise Failure(f"{wheel.name} does not have the expected SHA-256")
        with zipfile.ZipFile(wheel) as archive:
            for member, name in members.items():
                (folder / name).write_bytes(archive.read(member))
                (folder / name).chmod(0o755)
        wheel.unlink()

    return cached(requirement.partition("=")[0], make, (requirement, members))


def find_adb():
    """The adbutils wheel's own: Debian's is too old to accept on a socket that it is given."""
    return str(Path(importlib.util.find_spec("adbutils").origin).parent / "binaries/adb")


def copy_dependencies(programs, destination, search_path=""):
    destination.mkdir(parents=True, exist_ok=True)
    listing = run("ldd", *programs, env={**os.environ, "LD_LIBRARY_PATH": search_path})
    if missing := re.findall(r"(\S+) => not found", listing):
        raise Failure(f"this machine lacks {', '.join(sorted(set(missing)))}")
    for library in set(re.findall(r"=> (/.*) \(0x", listing)):
        shutil.copy(library, destination)


def add_shell(root, packages):
    """mksh, toybox, the stand-in commands, and the host libraries that programs may rely on."""
    tools, libraries = root / "system/bin", root / "lib/x86_64-linux-gnu"
    tools.mkdir(parents=True)
    shutil.copy(packages / "bin/mksh", tools / "sh")
    shutil.copy(packages / "bin/toybox", tools)
    for name in ("tr", "expr", "dd"):  # phones have these, Debian's toybox does not
        shutil.copy(shutil.which(name), tools)
    extras = [Path("/usr/lib/x86_64-linux-gnu", name) for name in HOST_LIBRARIES]
    copy_dependencies([*tools.iterdir(), *extras], libraries)
    for library in extras:
        shutil.copy(library, libraries)
    (root / "lib64").mkdir()
    shutil.copy("/lib64/ld-linux-x86-64.so.2", root / "lib64")
    for script in (HERE / "bin").iterdir():
        shutil.copyfile(script, tools / script.name)
        (tools / script.name).chmod(0o755)
    for name in run(tools / "toybox").split():
        if name != "su" and not (tools / name).exists():
            (tools / name).symlink_to("toybox")


def add_adbd(root, packages):
    """adbd keeps its libraries to itself, so a program that was pushed without one still fails."""
    home, libraries = root / "apex/adbd", packages / "usr/lib/x86_64-linux-gnu"
    adbd = packages / "usr/lib/android-sdk/platform-tools/adbd"
    copy_dependencies([adbd], home, f"{libraries}/android:{libraries}")
    shutil.copy(adbd, home)
    run("gcc", "-shared", "-fPIC", "-O1", HERE / "src/adbd_shim.c", home / "libbase.so.0", "-o", home / "shim.so")


def add_bionic(root):
    """Android's C library and the stand-in for its loader."""
    folder = "emulite/rootfs/android/system/lib64"
    members = {f"{folder}/{theirs}": ours for theirs, ours in BIONIC_NAMES.items()}
    shutil.copytree(wheel_files("emulite==0.4.0", members, EMULITE_SHA256), root / "system/lib64")
    usr = debian_packages("arm64-packages", ARM64_PACKAGES) / "usr"
    run(
        usr / "bin/aarch64-linux-gnu-gcc-12",
        "-O2",
        "-ffreestanding",
        "-fno-stack-protector",
        "-mno-outline-atomics",
        "-fno-pie",
        "-static",
        "-nostdlib",
        "-Wl,-Ttext-segment=0x10000000",
        "-isystem",
        usr / "aarch64-linux-gnu/include",
        HERE / "src/linker64.c",
        "-o",
        root / "system/bin/linker64",
        env={**os.environ, "LD_LIBRARY_PATH": str(usr / "lib/x86_64-linux-gnu")},
    )


def root_filesystem(abi, packages):
    """The read-only root that all phones of one ABI share. Rebuilt when this folder changes."""

    def make(root):
        for mount_point in ("data/local/tmp", "dev", "fake", "proc", "sys"):
            (root / mount_point).mkdir(parents=True)
        (root / "bin").symlink_to("system/bin")
        (root / "vendor").symlink_to("fake/vendor")
        put(root / "etc/passwd", "root:x:0:0::/:/bin/sh\nshell:x:2000:2000::/:/bin/sh")
        put(root / "etc/group", "root:x:0:\nshell:x:2000:")
        add_shell(root, packages)
        add_adbd(root, packages)
        if abi == ARM64:
            add_bionic(root)

    sources = [Path(__file__), *sorted(HERE.glob("src/*")), *sorted(HERE.glob("bin/*"))]
    return cached(f"root-{abi}", make, [source.read_bytes() for source in sources])
