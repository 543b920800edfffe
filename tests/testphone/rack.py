"""A test's handle on a rack of phones."""

import json
import platform
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

from tests.testphone.cache import SUITE, X86_64, Failure, find_adb
from tests.testphone.characters import CHARACTERS
from tests.testphone.rig import FIRST_PHONE_PORT


def supported():
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        return False
    return platform.freedesktop_os_release().get("VERSION_CODENAME") == SUITE


class Rack:
    """Phone i is on server i mod `servers`. Each server has a private port on this machine's loopback."""

    def __init__(self, phones=1, abi=X86_64, root=False, data_size=None, servers=1, character="plain"):
        self._sockets = [socket.create_server(("127.0.0.1", 0), backlog=512) for _ in range(servers)]
        self.ports = [listener.getsockname()[1] for listener in self._sockets]
        self.servers = [f"127.0.0.1:{port}" for port in self.ports]
        self.serials = [f"127.0.0.1:{FIRST_PHONE_PORT + phone}" for phone in range(phones)]
        self.env = {"ADB_SERVER_SOCKET": f"tcp:{self.servers[0]}", "ADBUTILS_ADB_PATH": find_adb()}
        fds = [listener.fileno() for listener in self._sockets]
        args = {"phones": phones, "abi": abi, "root": root, "data_size": data_size, "sockets": fds}
        args["character"] = character if character in CHARACTERS else str(Path(character).resolve())
        self._rig = subprocess.Popen(
            [sys.executable, "-m", "tests.testphone.rig", json.dumps(args)],
            cwd=Path(__file__).resolve().parents[2],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=fds,
            text=True,
            start_new_session=True,
        )
        self._state = Path(f"/proc/{self._rig.pid}/root{self._reply()}")
        for phone in range(phones):
            self.plug(phone)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._rig.communicate()  # at the end of its input PID 1 ends, and the kernel ends the rest
        for listener in self._sockets:
            listener.close()

    def _reply(self):
        line = self._rig.stdout.readline()
        if not line:
            raise Failure("the rig ended; its reason is on stderr")
        return json.loads(line)

    def _call(self, *command):
        print(json.dumps(command), file=self._rig.stdin, flush=True)
        return self._reply()

    def ask(self, request, server=0):
        with socket.create_connection(("127.0.0.1", self.ports[server]), timeout=30) as link:
            link.sendall(f"{len(request):04x}{request}".encode())
            return link.makefile(encoding="utf-8").read()

    def files(self, phone=0):
        """The folder of the phone's `tmp` (/data/local/tmp), `sys` and `fake`, which a test may edit."""
        return self._state / str(phone)

    def adb(self, *words, phone=0):
        """Run adb's own client."""
        command = [find_adb(), "-L", f"tcp:{self.servers[phone % len(self.servers)]}", "-s", self.serials[phone]]
        return subprocess.run([*command, *map(str, words)], stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def processes(self, phone=0, wait_s=30.0):
        """What still runs on the phone besides adbd, once it has had time to end.

        The wait is shorter than the silence after which the phone's scripts end by themselves.
        """
        deadline = time.monotonic() + wait_s
        while (running := self._call("processes", phone)) and time.monotonic() < deadline:
            time.sleep(0.02)
        return running

    def plug(self, phone=0, server=None):
        server = phone % len(self.servers) if server is None else server
        reply = self.ask(f"host:connect:{self.serials[phone]}", server)
        if "connected to" not in reply:
            raise Failure(f"adb could not connect to {self.serials[phone]}: {reply}")
        self.ask(f"host-serial:{self.serials[phone]}:wait-for-any-device", server)

    def unplug(self, phone=0):
        self.ask(f"host:disconnect:{self.serials[phone]}", phone % len(self.servers))

    def restart_server(self, server=0):
        self._call("kill_server", server)
        self._call("start_server", server)
        for phone in range(server, len(self.serials), len(self.servers)):
            self.plug(phone)

    def freeze(self, phone=0):
        self._call("signal", phone, signal.SIGSTOP)

    def thaw(self, phone=0):
        self._call("signal", phone, signal.SIGCONT)

    def power_off(self, phone=0):
        self._call("power_off", phone)
        self.unplug(phone)

    def boot(self, phone=0):
        self._call("boot", phone)
        self.plug(phone)
