"""What is known beforehand to be impossible for a model or on a device."""

from droidbench.record.device import DeviceFacts
from droidbench.record.model import QUANTISED, ModelInfo
from droidbench.record.plan import Configuration


def is_arm(abi: str | None) -> bool:
    return not (abi or "").startswith("x86")


def why_not(configuration: Configuration, info: ModelInfo, facts: DeviceFacts, abi: str | None) -> str | None:
    """The reason to skip a configuration, with its cure."""
    backend, precision, cpu = configuration.backend, configuration.precision, "arm" if is_arm(abi) else "x86"
    if info.backend and backend and info.backend != backend:
        # The file decides where it runs, whatever the program is told and then reports.
        return f"{info.name} was converted for {info.backend}, not {backend}. Give the raw model, which serves both."
    if info.target and abi and info.target != cpu:
        # The other CPU's kernels are empty stubs, which "run" in microseconds.
        return f"{info.name} was converted for {info.target}, and {facts.id} is {cpu}. Give the raw model."
    runs_on = configuration.runs_on
    if runs_on.needs_fixed_shapes and configuration.more_shapes:
        return f"{runs_on.title} compiles a model for one shape. In place of --vary, time each shape with --dim."
    own = runs_on.precision_for(info.precision)
    if own and precision not in (None, own, *QUANTISED) and not runs_on.other_precision:
        return f"{runs_on.title} computes a float model in {own} alone. Leave out --precision."
    has_own = own is not None
    if precision in QUANTISED and (info.precision not in QUANTISED or has_own):
        return (
            f"{precision} is for a quantised model on the CPU. Leave out --precision, and each model runs at its own."
        )
    if has_own or not precision:
        return None
    if precision != info.precision and (info.precision in QUANTISED or (info.backend and info.precision)):
        return f"{info.name} is fixed at {info.precision}, so it cannot run at {precision}. Leave out --precision."
    needs_fp16_cpu = precision == "fp16" and (info.precision != "fp16" or info.backend)
    if needs_fp16_cpu and abi and (cpu == "x86" or facts.cpu_fp16 is False):
        return f"The CPU of {facts.id} has no fp16 arithmetic, which needs ARMv8.2. Use --precision fp32."
    return None
