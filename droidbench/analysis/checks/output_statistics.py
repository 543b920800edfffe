"""benchmark_bin gives no tensors, only their mean and deviation. Those prove nothing right, but can show garbage."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence

from droidbench.analysis.result import Result
from droidbench.analysis.timing import measurements
from droidbench.record.backends import CPU
from droidbench.record.base import Notice

_DEVIATION = re.compile(r"model\.output_tensor_(\d+)_standard_deviation")
_TOLERANCE = 0.25  # of the CPU's deviation, which is well beyond fp16's rounding


def _statistics(result: Result) -> dict[str, tuple[float, float]]:
    details = next((each.details for each in measurements(result.launches)), {})
    indexes = [found[1] for key in details if (found := _DEVIATION.fullmatch(key))]
    try:
        keys = ("model.output_tensor_{}_mean_value", "model.output_tensor_{}_standard_deviation")
        return {
            index: (float(details[keys[0].format(index)]), float(details[keys[1].format(index)])) for index in indexes
        }
    except (KeyError, ValueError):
        return {}


def disagreements(results: Sequence[Result]) -> dict[str, Notice]:
    """By id, the results whose statistics are far from the CPU's. Every launch is fed the same ones."""
    peers: defaultdict[Hashable, list[Result]] = defaultdict(list)
    for result in results:
        asked = result.configuration
        if result.status == "ok" and result.header.plan.kind != "import":
            peers[result.run, result.case.device_id, asked.model, asked.input_shapes].append(result)
    found = {}
    for same in peers.values():
        plain = [r for r in same if r.configuration.backend == CPU.name and r.configuration.precision != "fp16"]
        plain.sort(key=lambda r: not r.configuration.baseline)  # a new library is held to the old one
        reference = next(map(_statistics, plain), {})
        for result in same if reference else ():
            for index, (mean, deviation) in _statistics(result).items():
                cpu_mean, cpu_deviation = reference.get(index, (mean, deviation))
                allowed = _TOLERANCE * cpu_deviation + 0.01 * abs(cpu_mean) + 1e-30  # integers print as 1e-44
                if max(abs(mean - cpu_mean), abs(deviation - cpu_deviation)) > allowed:
                    where = "with the old library" if plain[0].configuration.baseline else "on the CPU"
                    found[result.id] = Notice(
                        "output_differs",
                        f"Output {index} has the mean {mean:g} and the deviation {deviation:g}; {where}, "
                        f"{cpu_mean:g} and {cpu_deviation:g}. It is probably wrong: --program runner checks it whole.",
                    )
    return found
