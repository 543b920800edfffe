"""Read a GGUF model's header. The gguf package would take seconds over a large vocabulary, and check no bounds."""

import math
import struct
from collections import Counter
from pathlib import Path

from droidbench.errors import UsageError
from droidbench.models.binary import MAX_RANK, MAX_TEXT_BYTES, Binary, Malformed
from droidbench.record.language import LLAMA_CPP, LanguageModel
from droidbench.record.model import ModelInfo

MARK = b"GGUF"
_MOST_STRINGS = 4_000_000  # Gemma's tokens and merges come to 780,000
_STRING, _ARRAY = 8, 9
_INTEGERS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 7: "B", 10: "Q", 11: "q"}
_SIZES = {kind: struct.calcsize(code) for kind, code in _INTEGERS.items()} | {6: 4, 12: 8}
# Each type of tensor: its name, the weights in a block, and a block's bytes.
_TYPES = {
    0: ("F32", 1, 4), 1: ("F16", 1, 2), 2: ("Q4_0", 32, 18), 3: ("Q4_1", 32, 20), 6: ("Q5_0", 32, 22),
    7: ("Q5_1", 32, 24), 8: ("Q8_0", 32, 34), 10: ("Q2_K", 256, 84), 11: ("Q3_K", 256, 110), 12: ("Q4_K", 256, 144),
    13: ("Q5_K", 256, 176), 14: ("Q6_K", 256, 210), 16: ("IQ2_XXS", 256, 66), 17: ("IQ2_XS", 256, 74),
    18: ("IQ3_XXS", 256, 98), 19: ("IQ1_S", 256, 50), 20: ("IQ4_NL", 32, 18), 21: ("IQ3_S", 256, 110),
    22: ("IQ2_S", 256, 82), 23: ("IQ4_XS", 256, 136), 29: ("IQ1_M", 256, 56), 30: ("BF16", 1, 2),
    34: ("TQ1_0", 256, 54), 35: ("TQ2_0", 256, 66), 39: ("MXFP4", 32, 17), 40: ("NVFP4", 64, 36), 41: ("Q1_0", 128, 18),
}  # fmt: skip
# The recipes that mix types, by `general.file_type`. Any other goes by its commonest type.
_MIXES = {
    10: "Q2_K", 11: "Q3_K_S", 12: "Q3_K_M", 13: "Q3_K_L", 14: "Q4_K_S", 15: "Q4_K_M", 16: "Q5_K_S", 17: "Q5_K_M",
    18: "Q6_K", 21: "Q2_K_S", 22: "IQ3_XS", 27: "IQ3_M", 29: "IQ2_M",
}  # fmt: skip
_FLOATS = {"F32": "fp32", "F16": "fp16", "BF16": "bf16", "MXFP4": "fp4", "NVFP4": "fp4"}


class _Cursor:
    def __init__(self, file: Binary, at: int) -> None:
        self._file, self.at = file, at

    def number(self, code: str) -> int:
        value = self._file.number(code, self.at)
        self.at += struct.calcsize(code)
        return value

    def skip(self, length: int) -> int:
        self._file.require(self.at, length)
        self.at += length
        return self.at - length

    def text(self) -> str:
        length = self.number("Q")
        return self._file.text(self.skip(length), min(length, MAX_TEXT_BYTES))

    def value(self) -> int | str | range | None:
        """An array gives its positions alone, and a float nothing."""
        kind = self.number("I")
        if kind in _INTEGERS:
            return self.number(_INTEGERS[kind])
        if kind == _STRING:
            return self.text()
        is_array, count = kind == _ARRAY, 1
        if is_array:
            kind, count = self.number("I"), self.number("Q")
        if kind == _STRING:
            self._skip_strings(count)
        elif kind in _SIZES:
            self.skip(count * _SIZES[kind])
        else:
            raise Malformed("it is damaged")
        return range(count) if is_array else None

    def _skip_strings(self, count: int) -> None:
        self._file.require(self.at, 8 * count)
        if count > _MOST_STRINGS:
            raise Malformed(f"it has a list past the limit of {_MOST_STRINGS:,} items")
        self._file.spend(count // 16)
        data, at, last, unpack = self._file.data, self.at, self._file.size - 8, struct.Struct("<Q").unpack_from
        for _ in range(count):
            if at > last:
                raise Malformed("it is cut short or damaged")
            at += 8 + unpack(data, at)[0]
        self.skip(at - self.at)


def read_gguf(file: Binary, path: Path) -> ModelInfo:
    if file.data[:4] != MARK:
        raise Malformed("it lacks the mark of a GGUF model")
    cursor = _Cursor(file, len(MARK))
    if (version := cursor.number("I")) not in (2, 3):
        raise Malformed(f"it is in version {version} of GGUF, and llama.cpp reads 2 and 3")
    tensor_count, key_count = cursor.number("Q"), cursor.number("Q")
    values = {cursor.text(): cursor.value() for _ in range(key_count)}
    numbers = {key: value for key, value in values.items() if isinstance(value, int) and value > 0}
    if numbers.get("split.count", 1) > 1:
        cure = "Join them with `llama-gguf-split --merge FIRST.gguf WHOLE.gguf`."
        raise UsageError(f"{path} is one of {numbers['split.count']} parts of a model.", cure)
    weights = _weights(file, cursor, tensor_count, numbers.get("general.alignment", 32))
    family = values.get("general.architecture")
    if not isinstance(family, str) or not weights:
        raise Malformed("it holds no architecture or no weights")
    if family == "clip" or values.get("general.type") == "adapter":
        raise UsageError(f"{path} is a projector or an adapter.", "Name the language model that it goes with.")
    own = {key.removeprefix(f"{family}."): value for key, value in numbers.items()}
    quantisation = _MIXES.get(numbers.get("general.file_type", 0)) or weights.most_common(1)[0][0]
    tokens = values.get("tokenizer.ggml.tokens")
    language = LanguageModel(
        architecture=family,
        parameters=weights.total(),
        layers=own.get("block_count"),
        vocabulary=len(tokens) if isinstance(tokens, range) else own.get("vocab_size"),
        quantisation=quantisation,
        context_tokens=own.get("context_length"),
        cache_bytes_per_token=_cache_bytes_per_token(own),
    )
    return ModelInfo(
        name=path.stem,
        format="gguf",
        path=str(path),
        files=(str(path),),
        runtime=LLAMA_CPP,
        precision=_precision(quantisation),
        language=language,
    )


def _weights(file: Binary, cursor: _Cursor, count: int, alignment: int) -> Counter[str | None]:
    """How many there are of each type. All must lie within the file."""
    weights: Counter[str | None] = Counter()
    end = 0
    for _ in range(count):
        cursor.text()
        if (rank := cursor.number("I")) > MAX_RANK:
            raise Malformed("it is damaged")
        elements = math.prod(cursor.number("Q") for _ in range(rank))
        name, block, block_bytes = _TYPES.get(cursor.number("I"), (None, 1, 0))
        weights[name] += elements
        end = max(end, cursor.number("Q") + elements // block * block_bytes)
    if (size := cursor.at + -cursor.at % alignment + end) > file.size and weights:
        raise Malformed(f"it is cut short, at {file.size:,} of {size:,} bytes")
    return weights


def _precision(quantisation: str | None) -> str | None:
    if not quantisation or quantisation in _FLOATS:
        return _FLOATS.get(quantisation or "")
    return f"int{quantisation.lstrip('IQT')[0]}"


def _cache_bytes_per_token(own: dict[str, int]) -> int | None:
    """With llama.cpp's fp16 cache, where every layer is alike and attends to the whole context."""
    layers, width, heads = own.get("block_count"), own.get("embedding_length"), own.get("attention.head_count")
    shared, is_plain = own.get("attention.head_count_kv"), "attention.sliding_window" not in own
    if not (layers and width and heads and shared and is_plain):
        return None
    sizes = (own.get(f"attention.{part}_length", width // heads) for part in ("key", "value"))
    return 2 * layers * shared * sum(sizes)
