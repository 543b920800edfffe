"""Whether a model fits a device's memory. Its disk is checked as the files are about to be pushed."""

from collections.abc import Iterator
from pathlib import Path

from droidbench.record.base import Notice
from droidbench.record.device import DeviceFacts
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration

_ROOM = 0.6  # Android and its services keep the rest
_CURE = "Use a smaller model or quantisation."


def _needed_mb(asked: Configuration, info: ModelInfo) -> float:
    """The least: its weights, and a language model's cache."""
    tokens = (asked.prompt_tokens or 0) + (asked.new_tokens or 0)
    cache_bytes = tokens * ((info.language and info.language.cache_bytes_per_token) or 0)
    return (sum(Path(file).stat().st_size for file in info.files) + cache_bytes) / 2**20


def _sizes(asked: Configuration, info: ModelInfo, facts: DeviceFacts) -> str:
    needs = f"{info.name} needs at least {_needed_mb(asked, info):,.0f} MB of memory"
    return f"{needs}, and {facts.id} has {facts.memory_mb:,}"


def why_not(asked: Configuration, info: ModelInfo, facts: DeviceFacts) -> str | None:
    """Of a file that is pushed unread, nothing says that it is all loaded."""
    if info.runtime and facts.memory_mb and _needed_mb(asked, info) > facts.memory_mb:
        return f"{_sizes(asked, info, facts)} in all. {_CURE}"
    return None


def doubts(asked: Configuration, info: ModelInfo, facts: DeviceFacts) -> Iterator[Notice]:
    if info.runtime and facts.memory_mb and _needed_mb(asked, info) > _ROOM * facts.memory_mb:
        yield Notice("tight_memory", f"{_sizes(asked, info, facts)} in all, so it may swap or be killed. {_CURE}")
