"""Unpack a zip or tar archive: inside its folder and nowhere else, with its links and run bits.

tarfile's data filter would not serve: Debian 12's Python lacks it, and it knows neither zip files nor limits of size.
"""

import errno
import lzma
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PureWindowsPath
from typing import IO, Any, Literal

from droidbench.progress import Task

# The NDK is about 10,000 files and 2 GB.
MAX_MEMBERS = 200_000
MAX_UNPACKED_BYTES = 16 << 30
MAX_DEPTH = 100
ROOT_DEPTHS = range(3)  # how many folders may lie around an archive's contents
_MAX_HEADER_BYTES = 1 << 20
_DAMAGE = (
    tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError,
    NotImplementedError, RuntimeError, OSError,
)  # fmt: skip
# Any other number is a fault of this computer, such as a full disk. Decompressors give none.
_DAMAGE_ERRNOS = (None, errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.ELOOP, errno.EINVAL)


class BadArchive(Exception):
    """The message completes "FILE cannot be used: ..."."""


@dataclass(frozen=True)
class _Member:
    name: str
    kind: Literal["folder", "file", "symlink", "hardlink"]
    mode: int = 0
    size: int = 0
    data: IO[bytes] | None = None
    target: str = ""


def unpack(archive: Path, folder: Path, task: Task, keep: Sequence[str] = ()) -> None:
    """Fill a folder that is empty. After an error, the caller removes it.

    `keep` has patterns for the files and folders that are wanted, from the root of the contents. Without it, all are.
    """
    links: list[tuple[Path, str]] = []
    total = 0
    try:
        for count, member in enumerate(_members(archive)):
            total += member.size
            if count >= MAX_MEMBERS or total > MAX_UNPACKED_BYTES:
                raise BadArchive(f"it is past the limit of {MAX_MEMBERS:,} files or {MAX_UNPACKED_BYTES >> 30} GiB")
            path = _inside(folder, member.name)
            if keep and not _is_kept(path.parts[len(folder.parts) :], keep):
                continue
            (path if member.kind == "folder" else path.parent).mkdir(parents=True, exist_ok=True)
            if member.kind == "symlink":
                links.append((path, member.target))  # made last, so that nothing is written through one
            elif member.kind == "hardlink":
                total += _copy(_inside(folder, member.target), path)
            elif member.data:
                with path.open("wb") as file:
                    shutil.copyfileobj(member.data, file, 1 << 20)
                path.chmod(0o755 if member.mode & 0o111 else 0o644)
                task.advance(member.size)
        _make_links(folder, links)
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.errno not in _DAMAGE_ERRNOS:
            raise
        raise BadArchive(f"it is cut short or damaged ({str(error)[:200]})") from None


def _is_kept(parts: Sequence[str], keep: Sequence[str]) -> bool:
    return any(
        len(parts) >= depth + len(names) and all(map(fnmatchcase, parts[depth:], names))
        for names in (pattern.split("/") for pattern in keep)
        for depth in ROOT_DEPTHS
    )


def _members(archive: Path) -> Iterator[_Member]:
    with archive.open("rb") as file:
        is_zip = file.read(2) == b"PK"
    return _zip_members(archive) if is_zip else _tar_members(archive)


def _zip_members(archive: Path) -> Iterator[_Member]:
    with zipfile.ZipFile(archive) as zipped:
        for item in zipped.infolist():
            mode = item.external_attr >> 16
            if item.header_offset < 0:
                raise zipfile.BadZipFile("a file lies before its start")
            with zipped.open(item) as data:
                if stat.S_ISLNK(mode):
                    yield _Member(item.filename, "symlink", target=os.fsdecode(data.read(4096)))
                elif item.filename.endswith(("/", "\\")):
                    yield _Member(item.filename, "folder")
                else:
                    yield _Member(item.filename, "file", mode, item.file_size, data)


class _TarHeader(tarfile.TarInfo):
    def _proc_member(self, tar: tarfile.TarFile) -> Any:
        """tarfile's hook for subclasses. It would read a long name or an extended header whole, whatever its size."""
        if self.size > _MAX_HEADER_BYTES and not self.isfile():
            raise BadArchive(f"it has a header past the limit of {_MAX_HEADER_BYTES:,} bytes")
        return super()._proc_member(tar)  # type: ignore[misc]


def _open_tar(archive: Path) -> tarfile.TarFile:
    try:
        return tarfile.open(archive, tarinfo=_TarHeader)
    except tarfile.ReadError:
        raise BadArchive("it is not a whole zip or tar archive") from None


def _tar_members(archive: Path) -> Iterator[_Member]:
    with _open_tar(archive) as tar:
        for item in tar:
            if item.issym() or item.islnk():
                yield _Member(item.name, "symlink" if item.issym() else "hardlink", target=item.linkname)
            elif item.isdir():
                yield _Member(item.name, "folder")
            elif item.isfile():
                yield _Member(item.name, "file", item.mode, item.size, tar.extractfile(item))
            else:
                raise BadArchive(f"{item.name!r} in it is a device or a pipe")
        # tarfile takes a damaged header for the end. gzip's checksum, which comes last, does not.
        while tar.fileobj and tar.fileobj.read(1 << 20) and tar.fileobj.tell() < MAX_UNPACKED_BYTES:
            pass


def _inside(folder: Path, name: str) -> Path:
    relative = PureWindowsPath(name)  # knows both separators, and drives
    if relative.anchor or ".." in relative.parts or (os.name == "nt" and ":" in name):
        raise BadArchive(f"{name!r} in it would land outside its folder")
    if len(relative.parts) > MAX_DEPTH:
        raise BadArchive(f"its folders are nested past the limit of {MAX_DEPTH}")
    return folder.joinpath(*relative.parts)


def _copy(source: Path, path: Path) -> int:
    if not source.is_file() or source == path:
        raise BadArchive(f"{path.name!r} in it links to a file that it lacks")
    shutil.copy(source, path)
    return path.stat().st_size


def _make_links(folder: Path, links: list[tuple[Path, str]]) -> None:
    def check(path: Path, target: str) -> Path:
        end = Path(os.path.realpath(path.parent / target))
        # The folder is renamed afterwards, so a link may not even leave it and come back.
        route = os.path.normpath(path.parent.relative_to(folder) / target)
        if (
            not target
            or PureWindowsPath(target).anchor
            or ".." in Path(route).parts
            or not end.is_relative_to(folder.resolve())
        ):
            raise BadArchive(f"the link {path.name!r} in it points outside its folder")
        return end

    # Each link's parents exist as true folders by now, so no link can be made by way of another.
    unmade = []
    for path, target in links:
        check(path, target)
        try:
            path.symlink_to(target)
        except OSError:
            if os.path.lexists(path):
                raise
            unmade.append((path, target))  # Windows lets few users make links
    for path, target in links:  # a later link can change where an earlier one leads
        check(path, target)
    for _ in range(3):  # a link may name a link
        for path, target in unmade:
            end = check(path, target)
            if end.exists() and not path.exists() and not path.resolve().is_relative_to(end):
                shutil.copytree(end, path) if end.is_dir() else shutil.copy(end, path)
