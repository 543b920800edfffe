"""Get one file over HTTP, resuming where an earlier attempt or process stopped. Proxies are the environment's."""

import re
import time
from collections.abc import Callable
from pathlib import Path

import requests
import urllib3

from droidbench.progress import Task
from droidbench.provision.manifest import redacted

# A firewall that drops packets looks like a slow server, and the user is waiting to hear of the mirror.
CONNECT_TIMEOUT_S, READ_TIMEOUT_S = 4.0, 15.0
PAUSES_S = (0.2, 1.0, 3.0)  # before each retry in a row that brought nothing new
MAX_ATTEMPTS = 100
MAX_BYTES = 8 << 30
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_NETWORK_ERRORS = (requests.RequestException, urllib3.exceptions.HTTPError, ValueError)


class TransferError(Exception):
    """The message completes "Cannot fetch FILE: ..."."""

    def __init__(self, message: str, *, answered: bool = True, passing: bool = False) -> None:
        super().__init__(message)
        self.answered, self.passing = answered, passing


def answers(url: str) -> bool:
    """Whether a server is there at all."""
    try:
        requests.head(url, timeout=CONNECT_TIMEOUT_S).close()
    except _NETWORK_ERRORS:
        return False
    return True


def transfer(url: str, part: Path, task: Task, agree: Callable[[int], None]) -> None:
    """Complete the file `part`. `agree` hears its size before any of it is read, and raises to decline."""
    fruitless = furthest = 0
    for _ in range(MAX_ATTEMPTS):
        try:
            return _attempt(url, part, task, agree)
        except TransferError as error:
            size = _size(part)
            fruitless, furthest = (0, size) if size > furthest else (fruitless, furthest)
            # A server that has never answered gets one more try, and none after a long wait.
            patience = len(PAUSES_S) if error.answered else 1
            if not error.passing or fruitless >= patience:
                raise
            task.update(status="retrying")
            time.sleep(PAUSES_S[fruitless])
            fruitless += 1
    raise TransferError(f"the transfer broke {MAX_ATTEMPTS} times")


def discard(part: Path) -> None:
    part.unlink(missing_ok=True)
    _tag_file(part).unlink(missing_ok=True)


def _size(part: Path) -> int:
    return part.stat().st_size if part.exists() else 0


def _tag_file(part: Path) -> Path:
    """Says which version of the file the part is from."""
    return Path(f"{part}.tag")


def _attempt(url: str, part: Path, task: Task, agree: Callable[[int], None]) -> None:
    tag = _tag_file(part).read_text(encoding="utf-8") if _tag_file(part).exists() else None
    have = _size(part) if tag else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    try:
        response = requests.get(url, headers=headers, stream=True, timeout=(CONNECT_TIMEOUT_S, READ_TIMEOUT_S))
    except _NETWORK_ERRORS as error:
        passing = isinstance(error, requests.ConnectionError) and not isinstance(error, requests.Timeout)
        raise TransferError(_reason(error), answered="Connection aborted" in str(error), passing=passing) from None
    with response:
        status = response.status_code
        if status not in (200, 206) and not (status == 416 and have):
            raise TransferError(f"the server answered {status} {response.reason}", passing=status in _PASSING_STATUSES)
        start, total = _extent(response)
        version = f"{total} {response.headers.get('ETag') or response.headers.get('Last-Modified')}"
        if status != 200 and (start != have or version != tag):
            discard(part)
            raise TransferError("the file changed during the transfer", passing=True)
        if (total or 0) > MAX_BYTES:
            raise TransferError(f"it is past the limit of {MAX_BYTES >> 30} GiB")
        agree(total or 0)
        task.update(total=total, status="")
        with part.open("ab" if start else "wb") as file:
            _tag_file(part).write_text(version, encoding="utf-8")
            task.advance(start or 0)
            try:
                # Undecoded: some servers label a .tar.gz as gzip-encoded.
                while chunk := response.raw.read1(1 << 18, decode_content=False):
                    file.write(chunk)
                    task.advance(len(chunk))
                    if file.tell() > MAX_BYTES:
                        raise TransferError(f"it is past the limit of {MAX_BYTES >> 30} GiB")
                broken = total is not None and file.tell() != total
            except _NETWORK_ERRORS:
                broken = True
            if broken:
                task.advance(-file.tell())  # the next attempt counts what it keeps
                raise TransferError("the connection broke before the end of the file", passing=True)


def _extent(response: requests.Response) -> tuple[int | None, int | None]:
    """Where in the file the body starts, and the whole file's size."""
    if response.status_code == 200:
        length = response.headers.get("Content-Length", "")
        return 0, int(length) if re.fullmatch(r"[0-9]{1,18}", length) else None
    found = re.fullmatch(r"bytes ([0-9]{1,18})-[0-9]+/([0-9]{1,18})", response.headers.get("Content-Range", ""))
    return (int(found[1]), int(found[2])) if found else (None, None)


def _reason(error: Exception) -> str:
    if isinstance(error, requests.exceptions.ProxyError):
        return "the proxy in HTTPS_PROXY or HTTP_PROXY cannot be reached, or refuses"
    if isinstance(error, requests.exceptions.SSLError):
        return "the server's certificate is not trusted (REQUESTS_CA_BUNDLE names your own authority)"
    if isinstance(error, requests.Timeout):
        return "the server does not answer"
    if isinstance(error, requests.ConnectionError):
        return "the server's name is not known" if "NameResolution" in str(error) else "the server cannot be reached"
    return redacted(str(error)).rstrip(".")
