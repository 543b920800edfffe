"""What a language model is asked. It is made on the host, so that every device and launch gets the same."""

import functools
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from droidbench.errors import UsageError
from droidbench.provision.cache import cached
from droidbench.record.language import LanguageModel
from droidbench.record.model import ModelInfo

# Real words, since a model that is fed padding replies with nothing, and then its reply cannot be checked.
_PASSAGE = (
    "The ferry left the harbour a little after six, while the market was still being set up along the quay. Two "
    "engineers sat near the stern with a box of instruments between them. They had been sent to the island to find "
    "out why its lighthouse had begun to run slow. The keeper had written that the lamp took eleven seconds to turn "
    "when it should take ten, and that the fault was worse on warm afternoons than at night. The older engineer "
    "thought that the oil had thickened. The younger one suspected a worn bearing, and had brought a spare. They "
    "agreed to measure first and argue later, and spent the rest of the crossing on a list of what to write down. "
)


def _tokenizer(info: ModelInfo) -> Any:
    path = (info.language or LanguageModel()).tokenizer
    return path and _loaded(path, Path(path).stat().st_mtime_ns)


@functools.lru_cache(maxsize=8)
def _loaded(path: str, _changed: int) -> Any:
    try:
        from tokenizers import Tokenizer
    except ImportError:
        cure = "Run `pip install tokenizers`. On Windows on ARM, that needs Python 3.12 or later."
        raise UsageError(f"Reading {path} needs the tokenizers package.", cure) from None
    try:
        whole = json.loads(Path(path).read_bytes()) | {"truncation": None, "padding": None}
        tokenizer = Tokenizer.from_str(json.dumps(whole))
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # from its release 1.0 on
    except Exception as error:  # the library has no class of its own
        raise UsageError(f"Cannot read {path}: {error}.", "Copy it again from the model's source.") from None


def text(prompt: str | None, count: int | None) -> str:
    """The user's, or else a passage of at least `count` tokens, to be cut to length."""
    return prompt or _PASSAGE * (1 + (count or 0) // len(_PASSAGE.split()))


def ids(info: ModelInfo, prompt: str | None, count: int | None) -> list[int]:
    """For an engine that has no tokenizer. Without the model's own, a prompt of a given length is seeded noise."""
    vocabulary = (info.language or LanguageModel()).vocabulary
    if not (tokenizer := _tokenizer(info)):
        if prompt:
            raise UsageError(f"--prompt needs a tokenizer.json beside {info.path}.", "Copy it there, or leave it out.")
        return [int(each) for each in np.random.default_rng(0).integers(vocabulary or 2, size=count or 0)]
    found: list[int] = tokenizer.encode(text(prompt, count)).ids
    if not found or (vocabulary and max(found) >= vocabulary):
        message = f"The tokenizer beside {info.name} gives no tokens for the prompt, or ones that the model lacks."
        raise UsageError(message, "Check that tokenizer.json is this model's.")
    return found if prompt else [int(each) for each in np.resize(found, count or 0)]


def decoded(info: ModelInfo, tokens: Sequence[int]) -> str | None:
    return str(tokenizer.decode(list(tokens))) if (tokenizer := _tokenizer(info)) else None


def file(data: bytes) -> Path:
    def write(folder: Path) -> None:
        (folder / "prompt").write_bytes(data)

    return cached("inputs", "prompt", hashlib.sha256(data).hexdigest(), write) / "prompt"
