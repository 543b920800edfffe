"""Pushing a large model, against adb's own client."""

import hashlib
import os
import statistics
import time
from collections.abc import Iterator
from unittest import mock

from benchmarks.figure import Figure
from benchmarks.phones import rack_and_folder, seconds
from droidbench.devices.adb_sync import Sync
from droidbench.prepare import attached, layout
from droidbench.progress import Reporter

BYTES, TURNS = 200_000_000, 11


def measure() -> Iterator[Figure]:
    with rack_and_folder() as (rack, folder):
        model, device = folder / "model.bin", attached.select((), (), Reporter())[0][0]

        def push() -> None:
            bundle = layout.single(model).bundle  # hashes it here
            assert bundle
            device.place([bundle], Reporter())

        def by_hand() -> None:
            rack.adb("push", model, "/data/local/tmp/by-hand").check_returncode()
            rack.adb("shell", "sha256sum /data/local/tmp/by-hand").check_returncode()

        ours, theirs = [], []
        for _ in range(TURNS):
            model.write_bytes(os.urandom(BYTES))
            os.sync()
            rack.adb("shell", f"rm -rf {device.root} /data/local/tmp/by-hand")
            time.sleep(0.1)
            theirs.append(seconds(by_hand))
            ours.append(seconds(push))
        with (
            mock.patch.object(Sync, "send", autospec=True, side_effect=Sync.send) as sends,
            mock.patch.object(hashlib, "file_digest", wraps=hashlib.file_digest) as hashes,
            mock.patch.object(device, "open_shell", wraps=device.open_shell) as shells,
        ):
            again = seconds(push)
    rehashes = hashes.call_count + sum("sha256sum" in call.args[0] for call in shells.call_args_list)
    against, first = "`adb push`, then `sha256sum`", statistics.median(theirs)
    ratio = statistics.median(one / other for one, other in zip(ours, theirs, strict=True))
    yield Figure(
        "push of 200 MB, verified", against, ratio, 1.1, f"{statistics.median(ours):.2f} s against {first:.2f}"
    )
    detail = f"{again * 1000:.0f} ms; {sends.call_count} files sent, {rehashes} hashed"
    yield Figure("the same again: files sent or hashed", "the first time", (sends.call_count + rehashes) / 3, 0, detail)
