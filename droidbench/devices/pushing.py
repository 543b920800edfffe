"""Put files on a phone: only what is missing, and nothing under its real name until its hash is checked."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence

from droidbench.devices import base
from droidbench.devices.adb_sync import NO_SPACE_CURE, Sync, refusal
from droidbench.devices.base import Bundle, Device, Disconnected, File
from droidbench.errors import Failed
from droidbench.progress import Reporter

# Every pushed file gets this time. Any later write changes it, so a file that still has it needs no new hash.
VERIFIED_MTIME = 1_500_000_000
_FILES_A_COMMAND = 50
_SLOWEST_HASH_BYTES_S = 5e6
_SPARE_BYTES = 1 << 18  # for folders and the lock


def _batches(paths: list[str]) -> Iterator[list[str]]:
    return (paths[start : start + _FILES_A_COMMAND] for start in range(0, len(paths), _FILES_A_COMMAND))


def free_bytes(device: Device) -> int | None:
    found = re.search(r"\s\d+\s+\d+\s+(\d+)\s+\d+%", device.run("df -k /data/local/tmp").stdout)
    return int(found[1]) * 1024 if found else None


def missing_files(device: Device, bundles: Sequence[Bundle]) -> dict[str, File]:
    wanted = {f"{device.folder(bundle)}/{file.name}": file for bundle in bundles for file in bundle.files}
    present = set()
    for paths in _batches(list(wanted)):
        present.update(device.run(shlex.join(["stat", "-c", "%s %Y %n", *paths])).stdout.split("\n"))
    return {path: file for path, file in wanted.items() if f"{file.size} {VERIFIED_MTIME} {path}" not in present}


def _verify_and_rename(device: Device, moves: dict[str, tuple[str, File]]) -> None:
    timeout_s = base.ANSWER_S + sum(file.size for _, file in moves.values()) / _SLOWEST_HASH_BYTES_S
    hashes = device.run(shlex.join(["sha256sum", *moves]), timeout_s)
    for temporary, (_, file) in moves.items():
        if f"{file.sha256}  {temporary}" not in hashes.stdout:
            raise Disconnected(
                f"{file.source.name} arrived on the phone with another hash. {hashes.stderr}".strip(),
                "Try another cable, and see that nothing is writing to the file.",
            )
    commands = [
        f"{{ {shlex.join(['fsync', *moves])} 2>/dev/null || sync; }}",  # or a reboot could leave the name without data
        shlex.join(["mkdir", "-p", *{posixpath.dirname(path) for path, _ in moves.values()}]),
        *(shlex.join(["mv", "-f", temporary, path]) for temporary, (path, _) in moves.items()),
    ]
    if (reply := device.run(" && ".join(commands), timeout_s)).status:
        raise refusal("The phone refused a file", reply.text)


def push_missing(device: Device, open_sync: Callable[[], Sync], bundles: Sequence[Bundle], reporter: Reporter) -> None:
    missing = missing_files(device, bundles)
    if not missing:
        return
    size, free = sum(file.size for file in missing.values()), free_bytes(device)
    if free is not None and free < size + _SPARE_BYTES:
        message = f"{size / 1e6:.1f} MB must be pushed, and {device.id} has {free / 1e6:.1f} MB free."
        raise Failed("no_space", message, NO_SPACE_CURE)
    with reporter.task(f"Pushing to {device.id}", size, in_bytes=True) as task:

        def sent(count: int) -> None:
            task.advance(count)
            if device.stopping.is_set():
                raise base.Stopped

        for paths in _batches(list(missing)):
            moves = {f"{device.root}/incoming/{number}": (path, missing[path]) for number, path in enumerate(paths)}
            with open_sync() as sync:
                for temporary, (_, file) in moves.items():
                    with file.source.open("rb") as source:
                        sync.send(source, temporary, VERIFIED_MTIME, sent)
            _verify_and_rename(device, moves)
