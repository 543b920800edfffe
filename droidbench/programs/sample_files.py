"""The runner's files of samples and of their outputs: .npy arrays, one after another, which both sides stream."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, BinaryIO

from droidbench.errors import Failed
from droidbench.record.launch import Measurement

if TYPE_CHECKING:
    from numpy.typing import NDArray


def write_sample(file: BinaryIO, arrays: Iterable["NDArray[Any]"]) -> None:
    """Add a sample to a file: an array for each of the job's inputs, in their order and of their types."""
    import numpy as np

    for array in arrays:
        np.save(file, np.asarray(array, array.dtype.newbyteorder("<"), order="C"), allow_pickle=False)


def read_outputs(file: BinaryIO, measurement: Measurement) -> Iterator[list["NDArray[Any] | None"]]:
    """Each sample's outputs, in the order of `measurement.outputs`. None is one with no flat form, such as strings."""
    from numpy.lib.format import read_array

    for position in range(measurement.samples or 0):
        try:
            arrays = [read_array(file, allow_pickle=False) for _ in measurement.outputs]
        except ValueError:
            message = f"The outputs of sample {position + 1} of {measurement.samples} are cut short or damaged."
            raise Failed("no_result", message, "Check the free space on the device and here.") from None
        yield [None if array.dtype.kind == "S" else array for array in arrays]
