"""A model's facts, as `droidbench inspect` prints them."""

import re
import shlex
from collections import Counter, defaultdict
from itertools import zip_longest
from pathlib import Path

import msgspec

from droidbench.record.language import LanguageModel
from droidbench.record.model import QUANTISED, ModelInfo, Signature, TensorInfo
from droidbench.runtimes.table import formats

_NAME_COLUMNS = 48
_FOR_LLM = "This is a language model: time it with `droidbench llm`."


def document(info: ModelInfo) -> dict[str, object]:
    fields = msgspec.structs.asdict(info)
    fields["model_format"] = fields.pop("format")  # `format` is the document's own version
    fields |= {side: list(map(_tensor, getattr(info, side))) for side in ("inputs", "outputs")}
    return fields | {"quantised": info.precision in QUANTISED, "size_bytes": _size(info)}


def _tensor(tensor: TensorInfo) -> dict[str, object]:
    every = msgspec.structs.asdict(tensor).items()
    return {key: value for key, value in every if key in ("dtype", "shape") or value not in (None, ())}


def lines(info: ModelInfo) -> list[str]:
    size, count = _size(info), len(info.files)
    facts = {
        "model": info.name,
        "path": info.path,
        "format": formats()[info.format].title,
        "size": (f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB")
        + f" in {count} files" * (count > 1),
        "precision": f"{info.precision} (quantised)" if info.precision in QUANTISED else info.precision,
        "backend": _backend(info),
        "converter": info.converter_version,
    }
    if info.backend == "opencl" and info.precision == "fp32":
        facts["precision"] = "chosen when it is run"
    operators = Counter(info.operators)
    found = [f"{label:<10} {value}" for label, value in facts.items() if value]
    if language := info.language:
        found += [f"{label:<10} {value}" for label, value in _language(language).items() if value]
        if not info.inputs:
            return [*found, "", _FOR_LLM]
    for each in (
        info.signatures if len(info.signatures) > 1 else [Signature(name="", inputs=info.inputs, outputs=info.outputs)]
    ):
        for side, tensors in (("inputs", each.inputs), ("outputs", each.outputs)):
            rows = list(map(_row, tensors))
            found += [
                "",
                side + f" of the signature {each.name}" * bool(each.name),
                *_columns(_by_layer(rows) if language else rows),
            ]
    found += ["", f"operators ({operators.total()})"]
    found += _columns([(kind, str(number)) for kind, number in operators.most_common()])
    free = [
        (axis, name)
        for it in info.inputs
        for axis, (size, name) in enumerate(zip_longest(it.shape or (), it.dim_names))
        if size < 0
    ]
    if info.language:
        found += ["", _FOR_LLM]
    elif any(it.shape is None for it in info.inputs) or any(axis and not name for axis, name in free):
        found += ["", "? is free: give it with --input-shape."]
    elif names := dict.fromkeys(name for axis, name in free if axis):
        found += ["", "Give each free dimension a size: " + " ".join(f"--dim {shlex.quote(f'{it}=N')}" for it in names)]
    elif free:
        found += ["", f"{free[0][1] or '?'} is a free batch: 1, unless --batch says otherwise."]
    if len(info.signatures) > 1:
        found += ["", "Choose a signature with --signature."]
    return found


def _language(model: LanguageModel) -> dict[str, object]:
    return {
        "weights": model.quantisation,
        "family": model.architecture,
        "parameters": model.parameters and f"{model.parameters:,}",
        "layers": model.layers,
        "vocabulary": model.vocabulary and f"{model.vocabulary:,} tokens",
        "context": model.context_tokens and f"{model.context_tokens:,} tokens",
        "cache": model.cache_bytes_per_token and f"{model.cache_bytes_per_token / 1e3:,.1f} kB a token",
        "prefill": model.prefill_lengths and f"in pieces of {', '.join(map(str, model.prefill_lengths))} tokens",
        "tokenizer": model.tokenizer,
    }


def _size(info: ModelInfo) -> int:
    return sum(Path(file).stat().st_size for file in info.files)


def _backend(info: ModelInfo) -> str | None:
    if info.backend == "cpu":
        return f"cpu ({info.target})" if info.target else "cpu"
    if info.backend and info.cpu_op_share:
        return f"{info.backend}, with {info.cpu_op_share:.0%} of its operators on the CPU"
    return info.backend


def _row(tensor: TensorInfo) -> tuple[str, ...]:
    return tensor.name, tensor.dtype or "?", tensor.shape_text


def _by_layer(rows: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """A cache has the same tensors for each of its layers."""
    alike = defaultdict[tuple[str, ...], list[str]](list)
    for name, *rest in rows:
        alike[re.sub(r"\d+", "N", name), *rest].append(name)
    return [(f"{name} (x{len(names)})" if names[1:] else names[0], *rest) for (name, *rest), names in alike.items()]


def _columns(rows: list[tuple[str, ...]]) -> list[str]:
    widths = [min(max(map(len, column)), _NAME_COLUMNS) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
