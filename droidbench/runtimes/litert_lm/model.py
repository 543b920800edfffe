"""Read a .litertlm model: a list of sections, one of which is a .tflite. The numbers are slots and fields."""

import math
from pathlib import Path

from droidbench.errors import UsageError
from droidbench.models.binary import Binary, Malformed, as_shape
from droidbench.models.flatbuffer import Table
from droidbench.models.protobuf import Message
from droidbench.record.base import Shape
from droidbench.record.language import LITERT_LM, LanguageModel
from droidbench.record.model import ModelInfo, narrowest_quantised

MARK = b"LITERTLM"
_HEADER_AT = 32
_GRAPH, _METADATA = 3, 5  # types of section
_STRING = 9
_FAMILIES = {
    2: "gemma3n", 3: "function_gemma", 4: "gemma3", 5: "qwen3", 7: "qwen2.5", 8: "gemma4", 9: "fast_vlm", 11: "lfm2",
}  # fmt: skip
_QUANTISED = {3: "int8", 9: "int8", 17: "int4", 19: "int2", 20: "int4"}
_BYTES = {0: 4, 1: 2, 7: 2, 9: 1}
_DECODERS = ("tf_lite_prefill_decode", "tf_lite_artisan_text_decoder")


def read_litertlm(file: Binary, path: Path) -> ModelInfo:
    if file.data[:8] != MARK:
        raise Malformed("it lacks the mark of a LiteRT-LM model")
    if (version := file.number("I", 8)) != 1:
        raise Malformed(f"it is in version {version} of its format, and LiteRT-LM reads version 1")
    sections = list(Table.root(file, _HEADER_AT).table(1).tables(0))
    if (size := max((section.number(2, "Q") for section in sections), default=0)) > file.size:
        raise Malformed(f"it is cut short, at {file.size:,} of {size:,} bytes")
    graphs = [each for each in sections if each.number(3, "B") == _GRAPH and _role(each) in (None, *_DECODERS)]
    if not graphs:
        raise UsageError(f"{path} holds no text decoder.", "droidbench times the models that generate text.")
    spans = [(each.number(1, "Q"), each.number(2, "Q")) for each in sections if each.number(3, "B") == _METADATA]
    metadata = Message(file, spans[0] if spans else (0, 0))
    signatures = _signatures(Table.root(file, graphs[0].number(1, "Q")))
    decode, decode_inputs, decode_outputs = signatures.get("decode", (Table(file, None), {}, {}))
    caches = [tensor for name, tensor in decode_inputs.items() if name.startswith(("kv_cache", "k_cache", "v_cache"))]
    masks = [_shape(tensor)[-1] for name, tensor in decode_inputs.items() if "mask" in name and _shape(tensor)]
    room = max(masks, default=0)
    lengths = (
        _shape(tensor)[-1]
        for key, (_, inputs, _) in signatures.items()
        for name, tensor in inputs.items()
        if key.startswith("prefill") and name in ("input_pos", "positions") and _shape(tensor)
    )
    cache_bytes = sum(math.prod(_shape(tensor)) * _BYTES.get(tensor.number(1, "b"), 0) for tensor in caches)
    logits = _shape(decode_outputs["logits"]) if "logits" in decode_outputs else ()
    language = LanguageModel(
        architecture=next((name for field, name in _FAMILIES.items() if metadata.message(6).has(field)), None),
        vocabulary=logits[-1] if logits else None,
        context_tokens=room if room > 1 else max(metadata.integer(5), 0) or None,
        cache_bytes_per_token=cache_bytes // room if room > 1 and cache_bytes > 0 else None,
        prefill_lengths=tuple(sorted({length for length in lengths if length > 1})),
    )
    return ModelInfo(
        name=path.stem,
        format="litertlm",
        path=str(path),
        files=(str(path),),
        runtime=LITERT_LM,
        precision=_precision(decode),
        language=language,
    )


def _role(section: Table) -> str | None:
    texts = {pair.text(0): pair.table(2).text(0) for pair in section.tables(0) if pair.number(1, "B") == _STRING}
    return texts["model_type"].lower() if "model_type" in texts else None


def _signatures(model: Table) -> dict[str, tuple[Table, dict[str, Table], dict[str, Table]]]:
    """Each one's graph, with its inputs and outputs by name."""
    graphs, found = list(model.tables(2)), {}
    try:
        for signature in model.tables(7):
            graph = graphs[signature.number(4, "I")]
            ins, outs = (
                {end.text(0): graph.table_at(0, end.number(1, "I")) for end in signature.tables(slot)}
                for slot in (0, 1)
            )
            found[signature.text(2)] = graph, ins, outs
    except IndexError:
        raise Malformed("it refers to a graph or a tensor that it does not have") from None
    return found


def _shape(tensor: Table) -> Shape:
    return as_shape(tensor.numbers(0))


def _precision(graph: Table) -> str | None:
    kinds = [tensor.number(1, "b") for tensor in graph.tables(0)]
    floats = "fp16" if kinds.count(1) > kinds.count(0) else "fp32" if 0 in kinds else None
    return narrowest_quantised({_QUANTISED.get(kind) for kind in kinds}) or floats
