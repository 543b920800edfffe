"""The run folder: run.json, launches.jsonl and logs/."""

import itertools
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import msgspec

from droidbench.errors import DroidbenchError, UsageError
from droidbench.paths import rename, typed_path
from droidbench.record.launch import Launch
from droidbench.record.run import NEWEST_FOLDER_FORMAT, Header, Record

RESULTS = Path("results")
HEADER, JOURNAL, LOGS = "run.json", "launches.jsonl", "logs"


class _Versioned(msgspec.Struct):
    format: int


class _Dated(msgspec.Struct):
    created: str


def _json(path: Path) -> bytes:
    return path.read_bytes().removeprefix(b"\xef\xbb\xbf")


def now() -> str:
    """The time, as Header.created holds it."""
    return datetime.now().astimezone().isoformat(timespec="milliseconds")


def slug(text: str, limit: int = 48) -> str:
    """Make text safe as a file name on every host. Letters of any script stay."""
    return re.sub(r"[^\w.]+", "-", text)[:limit].strip("-.") or "model"


def check_unused(folder: Path) -> None:
    """Refuse a folder that holds anything: a run is never overwritten."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        cure = f", or finish that run with --resume {folder}" if (folder / HEADER).exists() else ""
        raise UsageError(f"{folder} already exists and is not an empty folder.", f"Give another --out{cure}.")


def _new_default_folder(name: str) -> Path:
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{slug(name)}"
    RESULTS.mkdir(exist_ok=True)
    for number in itertools.count(1):
        folder = RESULTS / (stem if number == 1 else f"{stem}-{number}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        return folder
    raise AssertionError


class RunFolder:
    """Writes a run. Whatever moment the process dies at, each finished launch can be read back."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()

    @classmethod
    def create(cls, header: Header, out: Path | None, name: str) -> "RunFolder":
        """Start a run in `out`, or else in results/<time>-<name>."""
        try:
            if out:
                check_unused(out)
            path = out or _new_default_folder(name)
            path.mkdir(parents=True, exist_ok=True)
            (path / JOURNAL).touch(exist_ok=False)  # of two runs that start at once, one wins
            (path / LOGS).mkdir()
        except OSError as error:
            raise UsageError(f"Cannot make {out or RESULTS}: {error.strerror}.", "Give another --out.") from None
        folder = cls(path)
        folder.write_header(header)
        return folder

    @classmethod
    def reopen(cls, path: Path) -> "RunFolder":
        """Go on with a run, cutting off a line that was torn."""
        folder = cls(path)
        with folder.writing(), (path / JOURNAL).open("ab+") as journal:
            (path / LOGS).mkdir(exist_ok=True)
            journal.seek(0)
            data = journal.read()
            whole = data.rfind(b"\n") + 1
            if _is_whole(data[whole:]):
                journal.write(b"\n")
            else:
                journal.truncate(whole)
        return folder

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DroidbenchError(
                f"Cannot write to {self.path}: {error.strerror}.",
                f"The finished launches are safe. Mend that, then go on with: droidbench run --resume {self.path}",
            ) from None

    def write_header(self, header: Header) -> None:
        header, temporary = header.needing_format(header.plan.oldest_format), self.path / f"{HEADER}.new"
        with self._lock, self.writing():
            with temporary.open("wb") as file:
                file.write(msgspec.json.format(msgspec.json.encode(header.fit_for()), indent=1) + b"\n")
                file.flush()
                os.fsync(file.fileno())
            rename(temporary, self.path / HEADER)

    def write_log(self, name: str, text: str) -> str:
        """Keep raw output, and return its path within the folder."""
        relative = f"{LOGS}/{name}.log"
        with self.writing():
            (self.path / relative).write_bytes(text.encode(errors="replace"))
        return relative

    def append(self, *launches: Launch) -> None:
        lines = memoryview(msgspec.json.Encoder().encode_lines(launches))
        with self.writing(), (self.path / JOURNAL).open("ab", buffering=0) as journal:
            with self._lock:
                length = journal.seek(0, os.SEEK_END)
                try:
                    while lines:
                        lines = lines[journal.write(lines) :]
                except BaseException:
                    journal.truncate(length)  # or another phone's next line would be joined to half of this one
                    raise
            os.fsync(journal.fileno())  # outside the lock, so that phones do not queue for the disk


def save(record: Record, out: Path | None, name: str) -> Path:
    """Write a record that is already complete."""
    folder = RunFolder.create(record.header.fit_for(record.launches), out, name)
    folder.append(*record.launches)
    return folder.path


def _is_whole(line: bytes) -> bool:
    try:
        msgspec.json.decode(line, type=Launch)
    except (ValueError, RecursionError):
        return False
    return True


def _made(folder: Path) -> tuple[float, int]:
    """When a run was made. Its files' times only break ties, since copying a run renews them."""
    header = folder / HEADER
    try:
        made = datetime.fromisoformat(msgspec.json.decode(_json(header), type=_Dated).created).timestamp()
    except (OSError, ValueError, RecursionError):
        made = header.stat().st_mtime  # it is no newer than this; if it may be the last, reading it names the damage
    return made, (folder / JOURNAL).stat().st_mtime_ns


def locate(run: str | os.PathLike[str]) -> Path:
    """Find a run by its folder, its run.json, or the word `last`."""
    path = typed_path(run)
    if path == Path("last") and not (path / HEADER).exists():
        folders = [header.parent for header in RESULTS.glob(f"*/{HEADER}") if header.with_name(JOURNAL).exists()]
        if not folders:
            raise UsageError(f"There is no run in {RESULTS}/.", "Name a run's folder, or make one: droidbench demo")
        return max(folders, key=_made)
    if path.name == HEADER and path.is_file():
        return path.parent
    if not (path / HEADER).is_file():
        raise UsageError(f"{path} is not a run: it has no {HEADER}.", "Give a run's folder, or `last`.")
    return path


def _read_header(path: Path) -> Header:
    try:
        data = _json(path)
        version = msgspec.json.decode(data, type=_Versioned).format
        if version > NEWEST_FOLDER_FORMAT:
            raise UsageError(
                f"{path.parent} is in format {version}, and this droidbench reads up to {NEWEST_FOLDER_FORMAT}.",
                "Upgrade droidbench.",
            )
        return msgspec.json.decode(data, type=Header)
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"{path} cannot be read: {error}.", "Restore it from a copy.") from None


def read(folder: Path) -> Record:
    """Read a run. A last line that was torn by a crash is left out; damage elsewhere is an error."""
    header = _read_header(folder / HEADER)
    path, decoder, launches = folder / JOURNAL, msgspec.json.Decoder(Launch), []
    try:
        with path.open("rb") as journal:
            for number, line in enumerate(journal, 1):
                try:
                    launches.append(decoder.decode(line))
                except (ValueError, RecursionError) as error:
                    if line.strip() and line.endswith(b"\n"):
                        raise UsageError(
                            f"Line {number} of {path} is damaged: {error}.",
                            "Restore the file, or delete that line and let `run --resume` repeat its launch.",
                        ) from None
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.", "Copy the run's whole folder.") from None
    return Record(header=header, launches=tuple(launches))
