"""The errors that users see. Each gives a cause, then a cure."""

from typing import Literal

Cause = Literal[
    "missing_library",
    "wrong_abi",
    "not_pie",
    "permission",
    "model_version",
    "bad_model",
    "unsupported_op",
    "bad_shape",
    "no_opencl",
    "delegate_failed",
    "out_of_memory",
    "no_space",
    "timeout",
    "disconnected",
    "no_result",
    "crash",
    "cores_refused",
    "missing_tool",
    "unavailable",
]
CAUSES_SINCE_FORMAT_2 = ("cores_refused", "missing_tool", "unavailable")
GIVE_A_SHAPE = "See the model's inputs with `droidbench inspect`, and give --input-shape a shape for each of them."


class DroidbenchError(Exception):
    """Something that the user can mend: `message` is the cause, and `hint` the cure."""

    exit_status = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(f"{message} {hint}".strip())
        self.message = message
        self.hint = hint


class UsageError(DroidbenchError):
    """A flag, a file or a combination of them that cannot be used as given."""

    exit_status = 2


class Unavailable(DroidbenchError):
    """A download, compiler or build cannot be had, or the user declined it."""


class Unsupported(DroidbenchError):
    """A configuration is impossible on this phone or runtime, so it is skipped."""


class Failed(DroidbenchError):
    """A conversion, a push or a launch failed. It ends one configuration and leaves the others alone."""

    def __init__(self, cause: Cause, message: str, hint: str = "", log: str = "") -> None:
        super().__init__(message, hint)
        self.cause: Cause = cause
        self.log = log
