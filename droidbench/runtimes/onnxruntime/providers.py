"""ONNX Runtime's execution providers, as backends, and the options of each."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from droidbench.errors import Failed, UsageError
from droidbench.programs.options import Known, check_options, with_option_as_backend
from droidbench.record.backends import CPU, NNAPI, QNN, XNNPACK, Backend, backend_named
from droidbench.record.plan import Configuration, Plan

_PREFIX = "provider."
_UNCHECKED = "ep.qnnexecutionprovider."  # QNN reads its options from under this too
_NNAPI_FP16 = 1
_BIT = ("0", "1")
# QNN ignores a key or a value that it does not know, and would time its default under another label.
_QNN_OPTIONS: Known = {
    "htp_performance_mode": (
        *("default", "burst", "sustained_high_performance", "high_performance", "balanced", "low_balanced"),
        *("high_power_saver", "power_saver", "low_power_saver", "extreme_power_saver"),
    ),
    "htp_graph_finalization_optimization_mode": ("0", "1", "2", "3"),
    "qnn_context_priority": ("low", "normal_low", "normal", "normal_high", "high", "high_plus", "critical_plus"),
    "backend_type": ("htp", "gpu", "cpu", "saver", "ir"),
    "profiling_level": ("off", "basic", "detailed", "optrace"),
    **dict.fromkeys((
        "offload_graph_io_quantization", "enable_htp_fp16_precision", "enable_htp_fp16_clamp_overflow",
        "enable_htp_shared_memory_allocator", "enable_htp_spill_fill_buffer", "enable_htp_monolithic_lstm",
        "enable_htp_graph_splitting", "enable_block_quant_weight_optimization", "enable_vtcm_backup_buffer_sharing",
        "htp_share_resource_optimization", "extended_udma", "skip_qnn_version_check", "dump_json_qnn_graph",
    ), _BIT),
    "htp_arch": ("0", "68", "69", "73", "75", "79", "81"),
    **dict.fromkeys(("vtcm_mb", "rpc_control_latency", "soc_model", "device_id"), range(10_000)),
    **dict.fromkeys(("backend_path", "op_packages", "profiling_file_path", "json_qnn_graph_dir"), ()),
}  # fmt: skip
OPTIONS: dict[Backend, Known] = {CPU: {}, XNNPACK: {}, NNAPI: {"flags": range(256)}, QNN: _QNN_OPTIONS}
LACKING_ON_HOST = {it: f"ONNX Runtime for this computer has no {it.title}. Use a phone." for it in (XNNPACK, NNAPI)}


def _takes(backend: Backend, key: str) -> bool:
    """Whether an option is for that backend. One that is no provider's is for them all."""
    if key.startswith(_UNCHECKED):
        return backend is QNN
    return not key.startswith(_PREFIX) or key.removeprefix(_PREFIX) in OPTIONS.get(backend, ())


def configurations(plan: Plan, expand: Callable[[Plan], list[Configuration]]) -> list[Configuration]:
    """A provider's option goes to the backends that have it, and the others are timed once without it."""
    restated = with_option_as_backend(plan, "provider", [backend.name for backend in OPTIONS])
    backends, found = [backend_named(name) for name in restated.backends or (CPU.name,)], []
    for key in (key for key in (*plan.options, *plan.sweeps) if key.startswith((_PREFIX, _UNCHECKED))):
        _check(key, (plan.options[key],) if key in plan.options else plan.sweeps[key], backends)
    for each in expand(restated):
        options = {key: it for key, it in each.options.items() if _takes(each.runs_on, key)}
        if each.runs_on is NNAPI and NNAPI.name not in plan.backends:  # provider=nnapi lets NNAPI use its CPU code
            options = {f"{_PREFIX}flags": "0"} | options
        is_fp16 = each.precision == "fp32" and int(options.get(f"{_PREFIX}flags", 0)) & _NNAPI_FP16
        found.append(replace(each, options=options, precision="fp16" if is_fp16 else each.precision))
    return list({repr(each): each for each in found}.values())


def _check(key: str, values: tuple[str, ...], backends: list[Backend]) -> None:
    owner = next((each for each in (*backends, *OPTIONS) if _takes(each, key)), None)
    if owner and owner not in backends:
        raise UsageError(f"{key} is an option of {owner.name}, which is not timed.", f"Add --backend {owner.name}.")
    owner = owner or max(backends, key=lambda each: len(OPTIONS.get(each, ())))
    name, known = key.removeprefix(_PREFIX), OPTIONS.get(owner, {})
    try:
        for value in values if key.startswith(_PREFIX) else ():
            check_options(f"The provider {owner.name}", {name: value}, known)
    except UsageError as error:
        other_way = f" To pass it unchecked, write {_UNCHECKED}{name}." * (owner is QNN)
        raise UsageError(error.message, f"{error.hint}{other_way}") from None


def is_profiling(asked: Configuration) -> bool:
    return any(asked.options.get(f"{prefix}profiling_level", "off") != "off" for prefix in (_PREFIX, _UNCHECKED))


def cure(error: Failed, asked: Configuration) -> str | None:
    if error.cause == "bad_shape" and asked.runs_on.needs_fixed_shapes:
        return f"{asked.runs_on.title} compiles for one shape. Give all rounds and samples the same one."
    if error.cause not in ("delegate_failed", "missing_library") or asked.runs_on is CPU:
        return None
    if "current set of target devices" in error.message:
        return "The accelerator lacks an operator. --option provider.flags=0 lets NNAPI run those in its CPU code."
    if "no longer loads" in error.message:
        return "Run again: it has been removed, and will be compiled anew."
    if "finalize QNN graph" in error.message:
        return "The NPU's compiler refused the model. Try a smaller --input-shape. Try a quantised model."
    if "I/O names not found" in error.message:
        return "QNN cannot leave a part of a .ort on the CPU. Give the .onnx, which also shows the operators at fault."
    if "finds no NPU" in error.message:
        return "It needs a Snapdragon with Android 12 or later."
    if "plug-ins need" in error.message:
        return "Leave out the --lib that gives ONNX Runtime, or give a later one."
    if error.cause == "missing_library":
        return None
    if "explicitly disabled" in error.message:
        return "Leave out session.disable_cpu_ep_fallback, and the result names the operators that stay on the CPU."
    if re.search(r"not supported in this build|has no \w+ provider", error.message):
        return f"Leave {asked.backend} out of --backend, or give a build of the runtime that has it with --lib."
    first = "Check the options, or leave" if asked.options else "Leave"
    return f"{first} {asked.backend} out of --backend. The launch's log may say more."
