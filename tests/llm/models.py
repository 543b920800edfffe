"""Tiny language models with random weights, in each format, that the real runtimes accept."""

import functools
import json
import struct
import zlib
from pathlib import Path

import flatbuffers
import numpy as np

from droidbench.models.protobuf import encode
from droidbench.provision import cache
from droidbench.provision.hashes import sha256

VOCABULARY, WIDTH, CONTEXT = 258, 64, 256
END = 1  # of a text


def _cached(name, write, *settings):
    inputs = (sha256(Path(__file__)), name, settings)
    return cache.cached("generated", "llm", inputs, lambda folder: write(folder / name, *settings)) / name


@functools.cache
def weights(noise=0.0, width=WIDTH):
    """One layer of attention. `noise` stands for quantising: it changes some of the choices."""
    draw, other = np.random.default_rng(0), np.random.default_rng(99)
    rows = {"embed": VOCABULARY, "q": width, "k": width, "v": width, "head": VOCABULARY}
    made = {name: draw.standard_normal((count, width)) for name, count in rows.items()}
    made["head"][:2] = 0  # it never starts or ends a text
    made["head"] *= 1 + noise * other.standard_normal(made["head"].shape)
    scales = {"embed": 1, "q": 1 / width, "v": 3 / np.sqrt(width)}
    return {name: (each * scales.get(name, 1 / np.sqrt(width))).astype(np.float32) for name, each in made.items()}


def by_numpy(prompt, count, fed=None, **settings):
    """The greedy choices, with no cache. With `fed`, those tokens are fed in place of the choices."""
    w, tokens, chosen = weights(**settings), list(prompt), []
    for step in range(count):
        x = w["embed"][tokens]
        scores = np.exp((x @ w["k"].T) @ (w["q"] @ x[-1]))
        chosen.append(int(np.argmax(w["head"] @ (x[-1] + scores / scores.sum() @ (x @ w["v"].T)))))
        tokens.append(fed[step] if fed else chosen[-1])
    return chosen


def tokenizer_json():
    """A token for each printable ASCII character, and then for some Chinese ones, so that text tells its tokens."""
    pieces = ["<s>", "</s>", *map(chr, range(32, 127)), "\n"]
    pieces += [chr(0x4E00 + number) for number in range(VOCABULARY - len(pieces))]
    model = {"type": "BPE", "vocab": {piece: number for number, piece in enumerate(pieces)}, "merges": []}
    return json.dumps({"version": "1.0", "added_tokens": [], "decoder": {"type": "Fuse"}, "model": model})


def gguf(kind="F32", width=WIDTH):
    return _cached(f"tiny-{kind.lower()}.gguf", _write_gguf, kind, width)


def _write_gguf(path, kind, width):
    import gguf

    writer, draw = gguf.GGUFWriter(path, "llama"), np.random.default_rng(0)
    writer.add_context_length(CONTEXT)
    writer.add_embedding_length(width)
    writer.add_block_count(1)
    writer.add_feed_forward_length(width)
    writer.add_head_count(2)
    writer.add_head_count_kv(2)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(VOCABULARY - 3))])
    layer = [f"blk.0.{name}" for name in "attn_q attn_k attn_v attn_output ffn_gate ffn_up ffn_down".split()]  # noqa: SIM905
    stored = gguf.GGMLQuantizationType[kind]
    for name, rows in {"token_embd": VOCABULARY, **dict.fromkeys(layer, width)}.items():
        values = (draw.standard_normal((rows, width)) / 8).astype(np.float32)
        writer.add_tensor(f"{name}.weight", gguf.quantize(values, stored), raw_dtype=stored)
    for name in ("blk.0.attn_norm", "blk.0.ffn_norm", "output_norm"):
        writer.add_tensor(f"{name}.weight", np.ones(width, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def onnx(name="tiny", noise=0.0, stuck=False):
    """A folder as exporters write one. `stuck` gives a model that makes nothing but newlines."""
    return _cached(name, _write_onnx, noise, stuck) / "model.onnx"


def _write_onnx(folder, noise, stuck):
    import onnx
    import onnx.parser

    cache_type = 'float["batch", 1, "{}", "head_size"]'
    past, present = cache_type.format("past"), cache_type.format("total")
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]>
        tiny (int64["batch", "length"] input_ids, int64["batch", "total"] attention_mask,
              int64["batch", "length"] position_ids, {past} past_k, {past} past_v)
          => (float["batch", "length", {VOCABULARY}] logits, {present} present_k, {present} present_v)
          <int64[1] one = {{1}}, int64[1] two = {{2}}, int64 axis = {{1}}, float low = {{-1e9}}> {{
            x = Gather(embed, input_ids)
            x4 = Unsqueeze(x, one)
            new_k = MatMul(x4, k)
            new_v = MatMul(x4, v)
            present_k = Concat<axis = 2>(past_k, new_k)
            present_v = Concat<axis = 2>(past_v, new_v)
            keys = Transpose<perm = [0, 1, 3, 2]>(present_k)
            query = MatMul(x4, q)
            scores = MatMul(query, keys)
            places = CumSum<exclusive = 1>(attention_mask, axis)
            own = Unsqueeze(position_ids, two)
            seen = LessOrEqual(places, own)
            masked = Where(seen, scores, low)
            shares = Softmax(masked)
            mixed = MatMul(shares, present_v)
            mixed3 = Squeeze(mixed, one)
            y = Add(x, mixed3)
            unbiased = MatMul(y, head)
            logits = Add(unbiased, bias)
        }}""")
    names = {f"{old}_{part[0]}": f"{new}.0.{part}" for part in ("key", "value") for old, new in _CACHE_NAMES.items()}
    for value in (*model.graph.input, *model.graph.output):
        value.name = names.get(value.name, value.name)
    for ends in (each for node in model.graph.node for each in (node.input, node.output)):
        ends[:] = [names.get(name, name) for name in ends]
    arrays = {name: each if name == "embed" else each.T for name, each in weights(noise=noise).items()}
    arrays["bias"] = np.float32(1e3 * stuck) * (np.arange(VOCABULARY) == 97)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(each, name) for name, each in arrays.items())
    folder.mkdir()
    onnx.save(model, folder / "model.onnx")
    (folder / "tokenizer.json").write_text(tokenizer_json())
    facts = {"type": "tiny", "context_length": CONTEXT, "eos_token_id": END, "decoder": {"head_size": WIDTH}}
    (folder / "genai_config.json").write_text(json.dumps({"model": facts}))


_CACHE_NAMES = {"past": "past_key_values", "present": "present"}


def litertlm(width=WIDTH):
    return _cached("tiny.litertlm", _write_litertlm, width)


def _write_litertlm(path, width):
    def token(number):
        return encode(1, encode(1, number))

    metadata = encode(1, token(0)) + encode(2, token(END)) + encode(5, CONTEXT) + encode(6, encode(1, b""))
    tokenizer = tokenizer_json().encode()
    sections = {5: metadata, 6: struct.pack("<Q", len(tokenizer)) + zlib.compress(tokenizer), 3: _tflite(width)}
    builder, block, listed = flatbuffers.Builder(), 16384, []

    def table(*slots):
        builder.StartObject(len(slots))
        for slot, (kind, value) in enumerate(slots):
            getattr(builder, f"Prepend{kind}Slot")(slot, value, 0)
        return builder.EndObject()

    def vector(items):
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return "UOffsetTRelative", builder.EndVector()

    for number, (kind, data) in enumerate(sections.items(), 1):
        key, role = builder.CreateString("model_type"), builder.CreateString("tf_lite_prefill_decode")
        value = table(("UOffsetTRelative", role))
        pair = table(("UOffsetTRelative", key), ("Uint8", 9), ("UOffsetTRelative", value))
        span = ("Uint64", number * block), ("Uint64", number * block + len(data))
        listed.append(table(vector([pair] * (kind == 3)), *span, ("Uint8", kind)))
    builder.Finish(table(("UOffsetTRelative", table(vector([]))), ("UOffsetTRelative", table(vector(listed)))))
    header = bytes(builder.Output())
    parts = [b"LITERTLM" + struct.pack("<4IQ", 1, 5, 0, 0, 32 + len(header)) + header, *sections.values()]
    path.write_bytes(b"".join(part.ljust(block, b"\0") for part in parts))


def _tflite(width):
    from ai_edge_litert import schema_py_generated as schema

    model = schema.ModelT()
    model.version, model.buffers = 3, [schema.BufferT()]
    model.operatorCodes, model.subgraphs, model.signatureDefs = [], [], []
    for key, length in (("prefill_16", 16), ("prefill_64", 64), ("decode", 1)):
        _Graph(schema, model, key, width).attend(length)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def _made(kind, **fields):
    made = kind()
    vars(made).update(fields)
    return made


class _Graph:
    FLOAT, INT = 0, 2

    def __init__(self, schema, model, key, width):
        self.schema, self.model, self.key, self.width, self.weights = schema, model, key, width, weights(width=width)
        self.graph = _made(schema.SubGraphT, name=key, tensors=[], operators=[])

    def tensor(self, shape, kind=FLOAT, data=None):
        tensors, buffers = self.graph.tensors, self.model.buffers
        if data is not None:
            buffers.append(_made(self.schema.BufferT, data=np.frombuffer(data.tobytes(), np.uint8)))
        fields = {"shape": list(shape), "type": kind, "buffer": 0 if data is None else len(buffers) - 1}
        tensors.append(_made(self.schema.TensorT, name=f"{self.key}_{len(tensors)}", **fields))
        return len(tensors) - 1

    def ints(self, *values):
        return self.tensor([len(values)], self.INT, np.array(values, np.int32))

    def weight(self, name):
        return self.tensor(self.weights[name].shape, data=self.weights[name])

    def op(self, name, inputs, shape, kind=FLOAT, options=None, **fields):
        code, codes = getattr(self.schema.BuiltinOperator, name), self.model.operatorCodes
        codes.append(_made(self.schema.OperatorCodeT, builtinCode=code, deprecatedBuiltinCode=min(code, 127)))
        made = _made(self.schema.OperatorT, opcodeIndex=len(codes) - 1, inputs=inputs)
        made.outputs = [self.tensor(shape, kind)]
        if options:
            made.builtinOptionsType = getattr(self.schema.BuiltinOptions, f"{options}Options")
            made.builtinOptions = _made(getattr(self.schema, f"{options}OptionsT"), **fields)
        self.graph.operators.append(made)
        return made.outputs[0]

    def attend(self, n):
        width = self.width
        op, ints, row, whole = self.op, self.ints, [1, n, width], [1, CONTEXT, 1, width]

        def reshape(x, *shape):
            return op("RESHAPE", [x, ints(*shape)], shape)

        def dense(x, name):
            shape = [1, n, len(self.weights[name])]
            return op("FULLY_CONNECTED", [x, self.weight(name), -1], shape, options="FullyConnected", keepNumDims=True)

        ins = {"tokens": self.tensor([1, n], self.INT), "input_pos": self.tensor([n], self.INT)}
        ins |= {"mask": self.tensor([1, 1, n, CONTEXT])} | {f"kv_cache_{z}_0": self.tensor(whole) for z in "kv"}
        flat = op("RESHAPE", [ins["tokens"], ints(n)], [n], self.INT)
        x = reshape(op("GATHER", [self.weight("embed"), flat], [n, width], options="Gather"), *row)
        first = op("SLICE", [ins["input_pos"], ints(0), ints(1)], [1], self.INT)
        start = op("CONCATENATION", [ints(0), first, ints(0, 0)], [4], self.INT, "Concatenation")
        outs = {
            name: op("DYNAMIC_UPDATE_SLICE", [ins[name], reshape(dense(x, z), 1, n, 1, width), start], whole)
            for z, name in (("k", "kv_cache_k_0"), ("v", "kv_cache_v_0"))
        }
        if n == 1:
            keys, values = (reshape(each, 1, CONTEXT, width) for each in outs.values())
            wide = [1, n, CONTEXT]
            scores = op("BATCH_MATMUL", [dense(x, "q"), keys], wide, options="BatchMatMul", adjY=True)
            masked = op("ADD", [scores, reshape(ins["mask"], *wide)], wide, options="Add")
            shares = op("SOFTMAX", [masked], wide, options="Softmax", beta=1.0)
            mixed = op("BATCH_MATMUL", [shares, values], row, options="BatchMatMul")
            outs["logits"] = dense(op("ADD", [x, mixed], row, options="Add"), "head")
        self.graph.inputs, self.graph.outputs = list(ins.values()), list(outs.values())
        inputs, outputs = (
            [_made(self.schema.TensorMapT, name=name, tensorIndex=index) for name, index in sorted(ends.items())]
            for ends in (ins, outs)
        )
        fields = {"signatureKey": self.key, "subgraphIndex": len(self.model.subgraphs)}
        self.model.signatureDefs.append(_made(self.schema.SignatureDefT, inputs=inputs, outputs=outputs, **fields))
        self.model.subgraphs.append(self.graph)
