"""The rig's own process: namespaces, adb servers and phones. It obeys a JSON line at a time from stdin."""

import contextlib
import ctypes
import fcntl
import functools
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

from tests.testphone import cache
from tests.testphone.cache import ARM64, CACHE, Failure
from tests.testphone.characters import character
from tests.testphone.cores import Cores
from tests.testphone.state import REAL_CORES, write_fake, write_path, write_sys

FIRST_PHONE_PORT = 16001
STATE = CACHE / "state"  # the same path for every rig, but each sees only its own mount
CLONE_NEWNS, CLONE_NEWUSER, CLONE_NEWPID, CLONE_NEWNET = 0x20000, 0x10000000, 0x20000000, 0x40000000
MS_NOSUID_NODEV_NOEXEC, PR_SET_PDEATHSIG, SIOCSIFFLAGS, IFF_UP = 0xE, 1, 0x8914, 1
NO_DISCOVERY = {"ADB_USB": "0", "ADB_MDNS": "0", "ADB_EMU": "0"}  # no adb server here looks for real devices
libc = ctypes.CDLL(None, use_errno=True)


def check(result, action):
    if result:
        raise Failure(f"cannot {action}: {os.strerror(ctypes.get_errno())}")


def mount(kind, target, options="", flags=0):
    target.mkdir(parents=True, exist_ok=True)
    check(libc.mount(b"none", bytes(target), kind.encode(), ctypes.c_ulong(flags), options.encode()), f"mount {kind}")


def enter_namespaces():
    """Become root of new namespaces. The next child is PID 1; when it ends, the kernel ends the rest."""
    uid, gid = os.geteuid(), os.getegid()
    check(libc.unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET), "create namespaces")
    for name, text in (("setgroups", "deny"), ("uid_map", f"0 {uid} 1"), ("gid_map", f"0 {gid} 1")):
        Path("/proc/self", name).write_text(text)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def register_qemu(state, packages):
    """Make aarch64 files executable. A binfmt_misc mounted in a user namespace is private to it."""
    try:
        mount("binfmt_misc", state / "binfmt")
    except Failure as error:
        raise Failure(f"{error} ({ARM64} needs Linux 6.7 or later)") from None
    rule = (packages / "usr/lib/binfmt.d/qemu-aarch64.conf").read_text().rsplit(":", 2)[0]
    # F: open the emulator now, as phones cannot see it. P: keep the program's argv[0].
    (state / "binfmt/register").write_text(f"{rule}:{packages}/usr/bin/qemu-aarch64-static:PF")


def start_daemon(command, folder, env, pass_fds=()):
    """Detached from the terminal, so that Ctrl-C leaves phones to clean up on."""
    folder.mkdir(exist_ok=True)
    with (folder / "log").open("w") as log:
        return subprocess.Popen(
            command,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            pass_fds=pass_fds,
        )


def start_phone(folder, index, args, packages, root, path):
    uid = "0" if args.root else "2000"
    env = {
        "PATH": path,
        "TMPDIR": "/data/local/tmp",
        "ANDROID_ROOT": "/system",
        "ANDROID_DATA": "/data",
        "LD_LIBRARY_PATH": "/apex/adbd",
        "LD_PRELOAD": "/apex/adbd/shim.so",
        "TESTPHONE_LISTEN": f"tcp:{FIRST_PHONE_PORT + index}",
    }
    if args.abi == ARM64:
        env["QEMU_CPU"] = "cortex-a76"
    return start_daemon(
        [
            "prlimit",
            "--core=0",
            packages / "usr/bin/bwrap",
            "--unshare-user",
            "--uid",
            uid,
            "--gid",
            uid,
            "--cap-drop",
            "ALL",
            "--unshare-pid",
            "--unshare-ipc",
            "--unshare-uts",
            "--hostname",
            "localhost",
            "--die-with-parent",
            "--ro-bind",
            root,
            "/",
            "--dev",
            "/dev",
            "--proc",
            "/proc",
            "--chdir",
            "/",
            "--bind",
            folder / "sys",
            "/sys",
            "--bind",
            folder / "fake",
            "/fake",
            "--ro-bind",
            folder / "fake/cpuinfo",
            "/proc/cpuinfo",
            "--bind",
            folder / "tmp",
            "/data/local/tmp",
            *(word for pair in env.items() for word in ("--setenv", *pair)),
            "/apex/adbd/adbd",
        ],
        folder,
        env={},
    )


def wait_until_listening(port, process, log):
    entry = f"0100007F:{port:04X} 00000000:0000 0A"  # 127.0.0.1:port in state LISTEN
    deadline = time.monotonic() + 30
    while entry not in Path("/proc/net/tcp").read_text():
        if process.poll() is not None or time.monotonic() > deadline:
            raise Failure(f"nothing listens on 127.0.0.1:{port}:\n{log.read_text()}")
        time.sleep(0.005)


def descendants(root):
    """The living processes under root, as (pid, command line)."""
    children = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            state, parent = (folder / "stat").read_text().rpartition(")")[2].split()[:2]
            if state != "Z":
                words = (folder / "cmdline").read_bytes().replace(b"\0", b" ").decode(errors="replace")
                children.setdefault(int(parent), []).append((int(folder.name), words.strip()))
    found = list(children.get(root, []))
    for pid, _ in found:
        found += children.get(pid, [])
    return found


class Rig:
    """The life of PID 1. Its public methods are the commands."""

    def __init__(self, args, packages, root):
        self.args, self.packages, self.root = args, packages, root
        self.servers, self.phones, self.paths, self.character = {}, {}, {}, character(args.character)
        for server in range(len(args.sockets)):
            self.start_server(server)
        os.sched_setaffinity(0, range(REAL_CORES))
        for phone in range(args.phones):
            folder = STATE / str(phone)
            write_fake(folder / "fake", phone, args.abi, self.character)
            write_sys(folder / "sys", args.root, self.character)
            self.paths[phone] = write_path(folder / "fake", root, self.character.missing)
            mount("tmpfs", folder / "tmp", "mode=771" + (f",size={args.data_size}" if args.data_size else ""))
            self.boot(phone)

    def start_server(self, server):
        """It accepts on a socket from outside the namespace. With a home of its own, it makes no keys in the user's."""
        folder, fd = STATE / f"server{server}", self.args.sockets[server]
        env = {"HOME": str(folder), "TMPDIR": str(folder), **NO_DISCOVERY}
        command = [cache.find_adb(), "-L", f"acceptfd:{fd}", "server", "nodaemon"]
        self.servers[server] = start_daemon(command, folder, env, [fd])

    def kill_server(self, server):
        self.servers[server].kill()
        self.servers[server].wait()

    def boot(self, phone):
        folder = STATE / str(phone)
        start = functools.partial(start_phone, folder, phone, self.args, self.packages, self.root, self.paths[phone])
        is_answered = self.character.cores != REAL_CORES or self.character.caps_under_load
        self.phones[phone] = Cores(self.character, folder).start(start) if is_answered else start()
        wait_until_listening(FIRST_PHONE_PORT + phone, self.phones[phone], folder / "log")

    def signal(self, phone, number):
        for pid, _ in descendants(self.phones[phone].pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def power_off(self, phone):
        self.signal(phone, signal.SIGKILL)
        self.phones[phone].wait()

    def processes(self, phone):
        running = [words for _, words in descendants(self.phones[phone].pid)]
        return [words for words in running if not words.endswith("/apex/adbd/adbd")]


def serve(args, packages, root, arm64_packages):
    libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # even kill -9 leaves nothing behind
    mount("proc", Path("/proc"), flags=MS_NOSUID_NODEV_NOEXEC)
    mount("tmpfs", STATE, "mode=755")
    if arm64_packages:
        register_qemu(STATE, arm64_packages)
    else:  # an empty table hides any emulator that the machine has registered
        with contextlib.suppress(Failure):
            mount("binfmt_misc", STATE / "binfmt")
    rig = Rig(args, packages, root)
    print(json.dumps(str(STATE)), flush=True)
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(getattr(rig, name)(*arguments)), flush=True)


def main():
    args = SimpleNamespace(**json.loads(sys.argv[1]))
    packages = cache.debian_packages("phone-packages", cache.PHONE_PACKAGES)
    arm64_packages = cache.debian_packages("arm64-packages", cache.ARM64_PACKAGES) if args.abi == ARM64 else None
    root = cache.root_filesystem(args.abi, packages)
    enter_namespaces()
    if os.fork():
        os.wait()
    else:
        serve(args, packages, root, arm64_packages)


if __name__ == "__main__":
    try:
        main()
    except (Failure, OSError) as problem:
        sys.exit(f"testphone: {problem}")
