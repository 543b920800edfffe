"""Recognise an ONNX decoder, and find the part that each of its inputs plays in a loop over tokens."""

import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from droidbench.errors import UsageError
from droidbench.record.base import Shape
from droidbench.record.language import LanguageModel
from droidbench.record.model import ModelInfo, TensorInfo

_ROLES = {
    "input_ids": "tokens",
    "attention_mask": "mask",
    "position_ids": "positions",
    "cache_position": "positions",
    "use_cache_branch": "has_cache",
    **dict.fromkeys(("num_logits_to_keep", "logits_to_keep"), "one"),
}
_PAST = re.compile(r"past(_key_values)?(?=[._\d]|$)")
_MOST_CONFIG_BYTES = 1 << 20
_EXPORT = "Export it with its cache, as `optimum-cli export onnx --task text-generation-with-past` does."


@dataclass(frozen=True)
class Step:
    """An input."""

    tensor: TensorInfo  # as the loop begins: -1 is the length that changes
    role: str
    carried_from: int | None = None  # the position of an output


def is_decoder(info: ModelInfo) -> bool:
    names = [tensor.name for tensor in info.inputs]
    return "input_ids" in names and any(map(_PAST.match, names))


def language(info: ModelInfo) -> LanguageModel:
    config, logits = _config(Path(info.path)), info.outputs[logits_position(info)].shape
    try:
        caches = [step.tensor for step in steps(info) if step.role == "cache"]
    except UsageError:
        caches = []
    sizes = (-math.prod(each.shape or ()) * (4 if each.dtype == "float32" else 2) for each in caches)
    family, ends = config.get("type") or config.get("model_type"), config.get("eos_token_id")
    tokenizer = _beside(Path(info.path), "tokenizer.json")
    return LanguageModel(
        architecture=family if isinstance(family, str) else None,
        layers=len(caches) // 2 or None,
        vocabulary=logits[-1] if logits and logits[-1] > 0 else _count(config, "vocab_size"),
        context_tokens=_count(config, "context_length", "max_position_embeddings", "n_positions"),
        cache_bytes_per_token=sum(sizes) or None,
        tokenizer=str(tokenizer) if tokenizer else None,
        end_tokens=tuple(each for each in (ends if isinstance(ends, list) else [ends]) if isinstance(each, int)),
    )


def logits_position(info: ModelInfo) -> int:
    return next((position for position, tensor in enumerate(info.outputs) if tensor.name == "logits"), 0)


def arguments(info: ModelInfo) -> tuple[str, ...]:
    """The runner's."""
    words = ["--logits", str(logits_position(info))]
    for position, step in enumerate(steps(info)):
        dims = ",".join(str(max(size, 0)) for size in step.tensor.shape or ())
        words += ["--input", step.tensor.name, step.tensor.dtype or "int64", dims, step.role]
        words += [] if step.carried_from is None else ["--carry", str(step.carried_from), str(position)]
    return tuple(words)


def steps(info: ModelInfo) -> list[Step]:
    """Raise UsageError for a model that a plain loop cannot drive."""
    if not is_decoder(info):
        has = ", ".join(tensor.name for tensor in info.inputs[:4]) or "none"
        message = f"{info.name} is not a decoder with a cache: it needs input_ids and past_key_values, and has {has}."
        raise UsageError(message, f"{_EXPORT} To time it as it is, use `droidbench run`.")
    config, outputs = _config(Path(info.path)), {tensor.name: at for at, tensor in enumerate(info.outputs)}
    found = []
    for tensor in info.inputs:
        if role := _ROLES.get(tensor.name):
            found.append(Step(_with_shape(tensor, _row(tensor, role, info)), role))
            continue
        names = (_PAST.sub(new, tensor.name, 1) for new in ("present", r"present\1") if _PAST.match(tensor.name))
        if (source := next((outputs[name] for name in names if name in outputs), None)) is None:
            message = f"droidbench cannot tell what to feed the input {tensor.name} of {info.name}."
            raise UsageError(message, "It feeds input_ids, attention_mask, position_ids and a decoder's own cache.")
        found.append(Step(_with_shape(tensor, _empty_cache(tensor, config, info)), "cache", source))
    return found


def _with_shape(tensor: TensorInfo, shape: Shape) -> TensorInfo:
    return TensorInfo(name=tensor.name, dtype=tensor.dtype, shape=shape)


def _row(tensor: TensorInfo, role: str, info: ModelInfo) -> Shape:
    shape = tensor.shape if tensor.shape is not None else (1, -1)
    if role in ("has_cache", "one"):
        return (1,) * len(shape)
    if len(shape) not in (1, 2) or shape[-1] != -1 or shape[:-1] not in ((), (1,), (-1,)):
        message = f"The input {tensor.name} of {info.name} does not take one row of any length."
        raise UsageError(message, f"One model must serve both the prompt and each token. {_EXPORT}")
    return (1, -1)[-len(shape) :]


def _empty_cache(tensor: TensorInfo, config: dict[str, Any], info: ModelInfo) -> Shape:
    """A cache is batch x heads x length x head size. Exporters leave the sizes free, and write them in a config."""
    shape = tensor.shape or ()
    if len(shape) < 3 or shape[-2] != -1:
        message = f"The cache {tensor.name} of {info.name} has no free length before its last dimension."
        raise UsageError(message, f"A plain loop grows the cache with each token. {_EXPORT}")
    heads, width = _count(config, "num_attention_heads", "n_head"), _count(config, "hidden_size", "n_embd")
    size = (
        shape[-1] if shape[-1] > 0 else _count(config, "head_size", "head_dim") or (heads and width and width // heads)
    )
    outer = [max(each, 1) for each in shape[:-2]]
    if len(shape) > 3 and shape[-3] < 0:
        outer[-1] = _count(config, "num_key_value_heads") or heads or 0
    if not size or not all(outer):
        message = f"{info.name} does not say how many heads its cache has, or how large they are."
        raise UsageError(message, "Put its genai_config.json or config.json beside it.")
    return (*outer, -1, size)


def _beside(graph: Path, name: str) -> Path | None:
    """A hub keeps the graphs in onnx/, under the files that they share."""
    folders = (graph.parent, *([graph.parent.parent] if graph.parent.name == "onnx" else []))
    return next((folder / name for folder in folders if (folder / name).is_file()), None)


def _config(graph: Path) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for file in filter(None, (_beside(graph, name) for name in ("config.json", "genai_config.json"))):
        try:
            with file.open("rb") as opened:
                table = json.loads(opened.read(_MOST_CONFIG_BYTES))
        except (OSError, ValueError, RecursionError):
            continue  # whatever is needed from it is asked for by name
        for key in ("model", "decoder", ""):
            found |= table if isinstance(table, dict) else {}
            table = table.get(key) if isinstance(table, dict) else None
    return found


def _count(config: dict[str, Any], *keys: str) -> int | None:
    return next((value for key in keys if type(value := config.get(key)) is int and 0 < value < 2**31), None)
