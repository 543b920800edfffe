"""One finding of `droidbench doctor`."""

from typing import Literal

from droidbench.record.base import Frozen


class Check(Frozen, frozen=True):
    name: str
    status: Literal["ok", "warning", "failed"]
    message: str
    hint: str | None = None
    device_id: str | None = None
