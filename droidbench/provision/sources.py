"""Where an entry's file comes from: a folder, the mirror, its vendor or the package index."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

from droidbench.errors import Unavailable, UsageError
from droidbench.paths import rename
from droidbench.progress import Reporter, Task
from droidbench.provision import transfer, wheels
from droidbench.provision.cache import section
from droidbench.provision.manifest import Entry, is_url, local_path, redacted
from droidbench.provision.transfer import TransferError

LARGE_BYTES = 200_000_000


def mirror() -> str | None:
    """DROIDBENCH_MIRROR: a URL, a URL with {url} or {path} in it, or a folder."""
    value = os.environ.get("DROIDBENCH_MIRROR", "").strip()
    if value and not is_url(value) and not local_path(value).is_dir():
        raise UsageError(
            f"DROIDBENCH_MIRROR is {redacted(value)!r}, which is neither a URL nor a folder.",
            "Start a URL with http:// or https://.",
        )
    return value or None


def mirrored(url: str) -> str:
    """Where the mirror keeps a vendor's file: a URL, or a path."""
    base, path = mirror(), urlsplit(url).path.lstrip("/")
    if not base:
        return url
    if _is_template(base):
        return base.replace("{url}", url).replace("{path}", path)
    name = path.rpartition("/")[2]
    return f"{base.rstrip('/')}/{name}" if is_url(base) else str(local_path(base).absolute() / name)


def _is_template(base: str) -> bool:
    return "{url}" in base or "{path}" in base


def find_in(folder: Path, entry: Entry) -> list[Path]:
    """The files in a folder, or up to two levels below, that may be the entry's."""
    name = entry.file_name or (wheels.pattern(entry) if entry.wheel else None)
    found = (file for depth in ("", "*/", "*/*/") for file in sorted(folder.glob(f"{depth}{name}"))) if name else ()
    return [file for file in found if file.is_file() and not file.parent.name.endswith(".partial")]


def obtain(entry: Entry, folder: Path, part: Path, reporter: Reporter, source: str | None = None) -> tuple[Path, str]:
    """Put the entry's file in an empty folder, and return it with where it came from.

    `part` keeps an unfinished transfer. `source` is a file, folder or URL that takes the place of all others.
    """
    source = source or entry.path
    if not (source or entry.address or entry.wheel):
        raise Unavailable(f"There is no download of {entry.name} for this computer.", entry.otherwise)
    getter = _Getter(entry, folder, part, reporter)
    try:
        if source:
            return getter.from_url(source) if is_url(source) else getter.from_path(local_path(source))
        with suppress(TransferError):
            return getter.from_files(_put_by_hand(entry))
        _check_licence(entry, reporter)
        return getter.from_mirror_or_origin(None if entry.replaced else mirror())
    except TransferError as error:
        raise Unavailable(f"Cannot fetch {entry.name}{getter.tried}: {error}.", _cure(entry)) from None


def _check_licence(entry: Entry, reporter: Reporter) -> None:
    """Whoever names a file of their own has dealt with its licence already."""
    if entry.licence and not entry.replaced:
        terms = f"{entry.name} ({entry.about}) has a licence of its own: {entry.licence}"
        if not reporter.accepts_licence(f"{terms}\nDo you agree to it?"):
            command = f"droidbench toolchain fetch {entry.name} --accept-licence"
            cure = f"Read it at {entry.licence} and, if you agree, run `{command}`. Or give your own copy with --lib."
            raise Unavailable(f"The licence of {entry.name} ({entry.about}) was not agreed to.", cure)


def _put_by_hand(entry: Entry) -> list[Path]:
    folder = section("downloads")
    return [file for file in find_in(folder, entry) if file.parent == folder]


def _cure(entry: Entry) -> str:
    if entry.path:
        return "Correct the path in DROIDBENCH_MANIFEST."
    if entry.address:
        place = section("downloads") / (entry.file_name or "")
        return f"Get {redacted(entry.address)} and put it at {place}, or set DROIDBENCH_MIRROR to a server that has it."
    command = f"pip download {' '.join(wheels.pip_arguments(entry))}"
    return f"Set PIP_INDEX_URL to an index in reach, or run `{command}` and put the wheel in {section('downloads')}."


class _Getter:
    def __init__(self, entry: Entry, folder: Path, part: Path, reporter: Reporter) -> None:
        self.entry, self.folder, self.part, self.reporter = entry, folder, part, reporter
        self.tried = ""
        self.agreed = False

    def from_mirror_or_origin(self, base: str | None) -> tuple[Path, str]:
        entry = self.entry
        if base:
            try:
                return self.from_mirror(base) if is_url(base) else self.from_path(local_path(base))
            except TransferError:
                if entry.address:  # a mirror stands for every vendor, but the package index is the user's own choice
                    raise
        if entry.address:
            return self.from_url(entry.address)
        self.tried = ""
        self.reporter.say(f"Fetching {entry.wheel} {entry.version} with pip.")
        with self.reporter.task(entry.name, entry.size, in_bytes=True) as task:
            return wheels.download(entry, self.folder, task), "the package index"

    def from_mirror(self, base: str) -> tuple[Path, str]:
        url = self.entry.address
        if _is_template(base):
            if not url:
                raise TransferError("such a mirror has no wheels")
            return self.from_url(mirrored(url))
        if name := self.entry.file_name:
            return self.from_url(f"{base.rstrip('/')}/{quote(name)}", announce=bool(url))
        if not transfer.answers(base):
            raise TransferError("the server cannot be reached")
        with self.reporter.task(self.entry.name, self.entry.size, in_bytes=True) as task:
            return wheels.download(self.entry, self.folder, task, [f"{base.rstrip('/')}/"]), redacted(base)

    def from_url(self, url: str, *, announce: bool = True) -> tuple[Path, str]:
        self.tried = f" from {redacted(url)}"
        self.agree(self.entry.size or 0)
        if announce:
            self.reporter.say(f"Fetching {self.entry.name}{self.tried}")
        with self.reporter.task(self.entry.name, self.entry.size, in_bytes=True) as task:
            transfer.transfer(url, self.part, task, self.agree)
        file = rename(self.part, self.folder / (self.entry.file_name or Path(urlsplit(url).path).name))
        transfer.discard(self.part)
        return file, redacted(url)

    def from_path(self, path: Path) -> tuple[Path, str]:
        self.tried = f" from {path}"
        if path.is_dir():
            return self.from_files(find_in(path, self.entry))
        if not path.is_file():
            raise TransferError("there is no such file")
        return Path(shutil.copyfile(path, self.folder / (self.entry.file_name or path.name))), str(path)

    def from_files(self, files: list[Path]) -> tuple[Path, str]:
        if not files:
            raise TransferError(f"the folder has no {self.entry.file_name or wheels.pattern(self.entry)}")
        if self.entry.file_name:
            return self.from_path(files[0])
        wheel = wheels.download(self.entry, self.folder, Task(), [file.absolute().as_uri() for file in files])
        return wheel, str(next((file for file in files if file.name == wheel.name), wheel.name))

    def agree(self, size: int) -> None:
        if size >= LARGE_BYTES and not self.agreed:
            what = f"{self.entry.name} ({self.entry.about}, {size // 1_000_000} MB)"
            if not self.reporter.confirm(f"Download {what}?"):
                raise Unavailable(f"The download of {what} was not agreed to.", "Add --yes to agree.")
            self.agreed = True
