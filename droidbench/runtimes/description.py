"""A model's facts, as `droidbench inspect` prints them."""

from collections import Counter
from pathlib import Path

import msgspec

from droidbench.record.model import QUANTISED, ModelInfo, TensorInfo
from droidbench.runtimes.table import formats
from droidbench.text import shape_text

_NAME_COLUMNS = 48


def document(info: ModelInfo) -> dict[str, object]:
    fields = msgspec.structs.asdict(info)
    fields["model_format"] = fields.pop("format")  # `format` is the document's own version
    return fields | {"quantised": info.precision in QUANTISED, "size_bytes": _size(info)}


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
    found += ["", "inputs", *_columns([_row(tensor) for tensor in info.inputs])]
    found += ["", "outputs", *_columns([_row(tensor) for tensor in info.outputs])]
    found += ["", f"operators ({operators.total()})"]
    found += _columns([(kind, str(number)) for kind, number in operators.most_common()])
    if any(tensor.shape is None or -1 in tensor.shape[1:] for tensor in info.inputs):
        found += ["", "? is free: give it with --input-shape."]
    elif any(-1 in (tensor.shape or ()) for tensor in info.inputs):
        found += ["", "? is a free batch: 1, unless --batch says otherwise."]
    return found


def _size(info: ModelInfo) -> int:
    return sum(Path(file).stat().st_size for file in info.files)


def _backend(info: ModelInfo) -> str | None:
    if info.backend == "cpu":
        return f"cpu ({info.target})" if info.target else "cpu"
    if info.backend and info.cpu_op_share:
        return f"{info.backend}, with {info.cpu_op_share:.0%} of its operators on the CPU"
    return info.backend


def _row(tensor: TensorInfo) -> tuple[str, ...]:
    return tensor.name, tensor.dtype or "?", "?" if tensor.shape is None else shape_text(tensor.shape)


def _columns(rows: list[tuple[str, ...]]) -> list[str]:
    widths = [min(max(map(len, column)), _NAME_COLUMNS) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
