"""Where files go on a device. Their names there are plain, since benchmark programs hand paths to shells."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from droidbench.devices.base import Bundle, Device, File
from droidbench.errors import UsageError
from droidbench.paths import plain_name
from droidbench.provision.hashes import artifact, sha256
from droidbench.record.model import ModelInfo
from droidbench.record.run import Artifact

_LISTED_FILES = 8  # a model of more files is recorded as one


@dataclass(frozen=True)
class Place:
    """A file or folder on a device."""

    bundle: Bundle | None  # None: it is on this computer, and is used where it lies
    name: str  # within the bundle; empty for its folder

    def on(self, device: Device) -> str:
        return f"{device.folder(self.bundle)}/{self.name}".rstrip("/") if self.bundle else self.name


def bundle(files: Mapping[str, Path]) -> Bundle:
    if odd := next((path for name, path in files.items() if re.search("[\n\r\ud800-\udfff]", name)), None):
        raise UsageError(f"The name of {str(odd)!a} has a line break, or is not valid UTF-8.", "Rename it.")
    return Bundle(tuple(File(name, path, sha256(path), path.stat().st_size) for name, path in sorted(files.items())))


def single(path: Path, name: str | None = None) -> Place:
    name = name or plain_name(path.name)
    return Place(bundle({name: path}), name)


def model_artifacts(info: ModelInfo) -> tuple[Artifact, ...]:
    found = [artifact("model", Path(file)) for file in info.files]
    if len(found) <= _LISTED_FILES:
        return tuple(found)
    listing = "".join(f"{each.sha256}  {each.name}\n" for each in sorted(found, key=lambda each: each.name))
    digest = hashlib.sha256(listing.encode(errors="replace")).hexdigest()
    return (Artifact(role="model", name=f"{len(found)} files", sha256=digest, size=sum(each.size for each in found)),)
