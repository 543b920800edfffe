"""Small .tflite chains over a 1x8x8x3 image. They share their shapes, so that PoCL compiles few kernels."""

import numpy as np

from tests.runner.small_models import made, save_tflite, tflite_schema

SHAPE = (1, 8, 8, 3)
_SCALE, _WEIGHT_SCALE = 0.04, 0.004


class _Chain:
    """Each public method adds a step, and takes and gives a tensor's number."""

    def __init__(self, int8, free_batch, seed):
        self.int8, self.free_batch, self.random = int8, free_batch, np.random.default_rng(seed)
        self.buffers, self.tensors, self.operators, self.codes = [made("Buffer")], [], [], []

    def _tensor(self, shape, scale=_SCALE, dtype="int8", **fields):
        if self.int8:
            fields["type"] = getattr(tflite_schema().TensorType, dtype.upper())
            fields["quantization"] = made("QuantizationParameters", scale=[scale], zeroPoint=[0])
        self.tensors.append(made("Tensor", name=f"t{len(self.tensors)}", shape=list(shape), **fields))
        return len(self.tensors) - 1

    def _constant(self, values, scale=_SCALE, dtype="int8"):
        stored = np.round(values / scale).astype(dtype) if self.int8 else values.astype("float32")
        self.buffers.append(made("Buffer", data=np.frombuffer(stored.tobytes(), "uint8")))
        return self._tensor(values.shape, scale, dtype, buffer=len(self.buffers) - 1)

    def _activation(self, shape):
        return self._tensor(shape, shapeSignature=[-1, *shape[1:]] if self.free_batch else None)

    def _operator(self, name, inputs, options, shape=None, **fields):
        code, output = (
            getattr(tflite_schema().BuiltinOperator, name),
            self._activation(shape or self.tensors[inputs[0]].shape),
        )
        self.codes.append(made("OperatorCode", builtinCode=code, deprecatedBuiltinCode=code))
        operator = made("Operator", opcodeIndex=len(self.operators), inputs=inputs, outputs=[output])
        operator.builtinOptions = made(options, **fields)
        operator.builtinOptionsType = getattr(tflite_schema().BuiltinOptions, options)
        self.operators.append(operator)
        return output

    def conv(self, x, gain=1):
        weights = self._constant(gain * self.random.uniform(-0.3, 0.3, (3, 3, 3, 3)), _WEIGHT_SCALE)
        bias = self._constant(np.zeros(3), _SCALE * _WEIGHT_SCALE, "int32")
        return self._operator("CONV_2D", [x, weights, bias], "Conv2DOptions", strideW=1, strideH=1)

    def faint(self, x):
        """Two of these leave values below fp16's least."""
        return self.conv(x, 1e-5)

    def loud(self, x):
        """Two of these leave values above fp16's greatest."""
        return self.conv(x, 1e4)

    def pool(self, x):
        window = {"strideW": 1, "strideH": 1, "filterWidth": 2, "filterHeight": 2}
        return self._operator("MAX_POOL_2D", [x], "Pool2DOptions", **window)

    def concat(self, x):
        batch, height, width, channels = self.tensors[x].shape
        shape = (batch, height, 2 * width, channels)
        return self._operator("CONCATENATION", [x, self.conv(x)], "ConcatenationOptions", shape, axis=2)

    def mean(self, x):
        """Of a sum, which the GPU takes into the same kernel."""
        total = self._operator("ADD", [x, self.conv(x)], "AddOptions")
        window = {"strideW": 8, "strideH": 8, "filterWidth": 8, "filterHeight": 8, "padding": 1}
        return self._operator("AVERAGE_POOL_2D", [total], "Pool2DOptions", (1, 1, 1, 3), **window)

    def flatten(self, x):
        """It takes a batch of one alone."""
        shape = (1, int(np.prod(SHAPE)))
        return self._operator("RESHAPE", [x], "ReshapeOptions", shape, newShape=list(shape))

    def cpu(self, x):
        """The GPU has no kernel for it."""
        fields = {"radius": 1, "bias": 1.0, "alpha": 0.5, "beta": 0.5}
        return self._operator("LOCAL_RESPONSE_NORMALIZATION", [x], "LocalResponseNormalizationOptions", **fields)


def chain(path, steps, *, int8=False, free_batch=False, seed=0):
    """`steps` names methods of _Chain, such as "conv cpu conv"."""
    built = _Chain(int8, free_batch, seed)
    first = last = built._activation(SHAPE)
    for step in steps.split():
        last = getattr(built, step)(last)
    graph = made("SubGraph", tensors=built.tensors, inputs=[first], outputs=[last], operators=built.operators)
    model = made("Model", version=3, operatorCodes=built.codes, subgraphs=[graph], buffers=built.buffers)
    return save_tflite(model, path)


def pipeline(*models):
    """A description, beside the models, that runs them in turn on a drawn image."""
    steps = [f'{{ op = "{op}" }}' for op in ("read", "normalize", "batch")]
    steps += [f'{{ op = "model", path = "{model.name}" }}' for model in models]
    path = models[0].with_suffix(".toml")
    path.write_text(f'image = "generated:8x8"\nsteps = [{", ".join(steps)}]\n', encoding="utf-8")
    return path
