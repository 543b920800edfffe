"""The runner, with the paddlelite wheel as its engine. This runs in the helper environment, on Python 3.7 and later.

It takes the runner's arguments. --library names the runner's core, built as a library (runner/engines/hosted/),
which does all timing and printing, and calls back here.
"""

from __future__ import annotations

import ctypes
import os
import resource
import signal
import sys
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

# In the order of DType, in runner/core/tensor.h.
DTYPES = ["float32", "float16", "float64", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
DTYPES.append("bool")


class Tensor(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("dtype", c_int), ("rank", c_int), ("dims", c_int64 * 8), ("data", c_void_p))


CALLBACKS = {
    "open": CFUNCTYPE(c_int, c_char_p, POINTER(Tensor), c_size_t, c_int),
    "upload": CFUNCTYPE(None, c_int, c_size_t, c_void_p),
    "run": CFUNCTYPE(None, c_int),
    "download": CFUNCTYPE(c_size_t, c_int, POINTER(c_void_p)),
    "resize": CFUNCTYPE(None, c_int, POINTER(Tensor)),
    "close": CFUNCTYPE(None, c_int),
}


class Host(ctypes.Structure):
    _fields_ = tuple(CALLBACKS.items())


class Refusal(Exception):
    """Its arguments are a failure's cause and message."""


class Model:
    def __init__(self, path: bytes, inputs: list[Tensor]) -> None:
        from paddlelite import lite

        config = lite.MobileConfig()
        config.set_model_from_file(path)
        self.predictor = lite.create_paddle_predictor(config)
        names = self.predictor.get_input_names()
        given = [(tensor.name or b"").decode() or name for tensor, name in zip(inputs, names)]  # noqa: B905
        if len(inputs) != len(names) or sorted(given) != sorted(names):
            raise Refusal("bad_shape", f"The model's inputs are {names}, and it was given {len(inputs)}: {given}.")
        self.inputs = [self.predictor.get_input(names.index(name)) for name in given]
        self.resize(inputs)
        self.names = [name.encode() for name in self.predictor.get_output_names()]
        self.outputs = (Tensor * len(self.names))()
        self.lent: list[Any] = []

    def resize(self, inputs: list[Tensor]) -> None:
        """The predictor takes an array's shape with its data, in the next upload."""
        import numpy

        self.arrays = [numpy.empty(tensor.dims[: tensor.rank] or [1], DTYPES[tensor.dtype]) for tensor in inputs]


class Engine:
    def __init__(self) -> None:
        self.models: dict[int, Model] = {}

    def open(self, path: bytes, inputs: Any, count: int, threads: int) -> int:
        number = max(self.models, default=0) + 1
        self.models[number] = Model(path, inputs[:count])
        set_threads(threads)
        return number

    def close(self, number: int) -> None:
        del self.models[number]

    def upload(self, number: int, index: int, data: int) -> None:
        model = self.models[number]
        array = model.arrays[index]
        ctypes.memmove(array.ctypes.data, data, array.nbytes)
        model.inputs[index].from_numpy(array)

    def resize(self, number: int, inputs: Any) -> None:
        model = self.models[number]
        model.resize(inputs[: len(model.inputs)])

    def run(self, number: int) -> None:
        self.models[number].predictor.run()

    def download(self, number: int, outputs: Any) -> int:
        model = self.models[number]
        model.lent = [model.predictor.get_output(index).numpy() for index in range(len(model.names))]
        for index, array in enumerate(model.lent):
            dtype = DTYPES.index(array.dtype.name)
            model.outputs[index] = Tensor(model.names[index], dtype, array.ndim, array.shape, array.ctypes.data)
        outputs[0] = ctypes.addressof(model.outputs)
        return len(model.names)


def set_threads(threads: int) -> None:
    """The wheel's MobileConfig has no setter, and each new predictor sets MKL back to one thread."""
    import paddlelite.lite

    for library in Path(paddlelite.__file__).parent.glob("libs/libmklml*"):
        ctypes.CDLL(str(library)).MKL_Set_Num_Threads(threads)
    # Its own kernels' OpenMP loops would take every core. Not every wheel has OpenMP.
    if set_openmp := getattr(ctypes.CDLL(paddlelite.lite.__file__), "omp_set_num_threads", None):
        set_openmp(threads)


def guarded(function: Callable[..., Any], core: ctypes.CDLL) -> Callable[..., Any]:
    """ctypes would print an exception and go on, and the runner would time a call that did nothing."""

    def call(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            fallback = ("out_of_memory" if isinstance(error, MemoryError) else "crash", f"Paddle Lite: {error!r}")
            cause, message = error.args if isinstance(error, Refusal) else fallback
            core.hosted_fail(cause.encode(), message.encode(errors="replace"))

    return call


def main() -> None:
    if "--library" not in sys.argv[:-1]:
        sys.exit("Give --library with libdroidbench_runner.so. runner/README.md lists the other arguments.")
    core = ctypes.CDLL(sys.argv[sys.argv.index("--library") + 1])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # the wheel aborts on any error
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy's pool would spin beside the rounds

    import numpy  # noqa: F401 (both are loaded here, so that init does not include it)
    import paddlelite.lite  # noqa: F401

    engine = Engine()
    callbacks = [kind(guarded(getattr(engine, name), core)) for name, kind in CALLBACKS.items()]
    argv = (c_char_p * (len(sys.argv) + 1))(*map(os.fsencode, sys.argv))
    sys.exit(core.hosted_main(ctypes.byref(Host(*callbacks)), len(sys.argv), argv))


if __name__ == "__main__":
    main()
