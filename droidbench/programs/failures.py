"""Name the cause of a failure from what a program printed, and give its cure."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from droidbench.errors import GIVE_A_SHAPE, Cause, Failed
from droidbench.programs import spoilers
from droidbench.programs.base import Output
from droidbench.programs.log import Log, without_bold, without_colour
from droidbench.record.base import Failure, Notice

# One suggestion to a sentence: the analysis drops those that do not fit what was tried.
_HINTS: dict[Cause, str] = {
    "missing_library": "Give the library, or its folder, with --lib. It must be the one that the program was built "
    "against.",
    "wrong_abi": "Use a build for Android and for an ABI that `droidbench devices` shows, or choose one with --abi.",
    "not_pie": "Rebuild the program with -fPIE -pie, as every current NDK does by default.",
    "permission": "The program needs its run bit (chmod +x) and a place where it may run, such as /data/local/tmp; "
    "/sdcard is not one.",
    "model_version": "The model needs another version of the runtime. Use a newer one (--binary, --lib), or export "
    "or convert the model with tools of the runtime's own version.",
    "bad_model": "The file may be cut short, a Git LFS pointer or in another format. Check it with `droidbench "
    "inspect`. Then download or export it again.",
    "unsupported_op": "Use a build of the runtime that has this operator, try another backend, or export the model "
    "without it.",
    "bad_shape": GIVE_A_SHAPE,
    "no_opencl": "Run `droidbench doctor` to see whether the phone's OpenCL library loads. If it does not, use "
    "--backend cpu.",
    "delegate_failed": "Export the model without any operator that the log names. Export it with fixed shapes. Try "
    "--precision fp32. Failing that, use --backend cpu.",
    "out_of_memory": "Use a smaller --batch. Use a smaller --input-shape. Close the phone's other apps. A smaller or "
    "quantised model needs less.",
    "no_space": "Free some space on the device. `droidbench clean` removes what droidbench left there.",
    "timeout": "Raise --timeout, or lower --repeats. An OpenCL kernel's first compilation can take minutes.",
    "disconnected": "Check the cable and `adb devices`, then go on with `droidbench run --resume last`.",
    "no_result": "Read the log. Check that --binary is the program that --program names. For output in a form "
    "of its own, use --command with --round-pattern.",
    "crash": "Read the log. `adb logcat -b crash` has the backtrace. Check the model's shapes with `droidbench "
    "inspect`. The program and its libraries must come from one build.",
    "cores_refused": "The cores are parked or offline, or the shell may not use them. Turn power saving off. Try "
    "--power-mode full. Failing that, use --power-mode no-bind.",
    "missing_tool": "droidbench needs the shell tools of Android 8 or later. `droidbench doctor` names those that "
    "the phone lacks.",
    "unavailable": "Check the network, and see what is missing with `droidbench toolchain list`.",
}


@dataclass(frozen=True)
class _Sign:
    cause: Cause
    summary: str
    pattern: str  # in lower case; every repetition is bounded, so a search is linear
    hint: str | None = None
    fatal: bool = False  # no process that prints this goes on to give a result
    warning: bool = False  # a sound run prints this too, so it is the cause of a crash and of nothing else


_CRASH = (
    r"(?m:^\[f [ \d]{1,2}/)|check failed|terminating (with|due to) uncaught|terminate called|fatal signal \d|"
    r"segmentation fault|bus error|floating point exception|(?m:(^|\d )aborted( {1,40}\(core dumped\))?\s{0,9}$)|"
    r"stack corruption detected|benchmarking failed|line \d{1,9}: {1,9}\d{1,9} aborted|fatal exception:|"
    r"traceback \(most recent call last\)|signal \d{1,2} \(sig[a-z]{1,9}\), code|(?m:(^|: )backtrace:\s{0,9}$)|"
    r"(\*\*\* ){15}"
)
_SPOILERS = tuple(_Sign(*each) for each in spoilers.SPOILERS)
# The first that matches wins, so causes come before their consequences: a crash often follows a failed delegate.
_SIGNS = (
    _Sign("not_pie", "The program is not position-independent", r"only supports? position.independent exec|only "
          r"position.independent executables", fatal=True),
    _Sign("wrong_abi", "The program or a library is built for another CPU", r"not executable: (\d\d-bit elf|magic)|"
          r"exec format error|is (32|64)-bit instead of|has unexpected e_machine|is for em_\w|wrong elf class|"
          r"has bad elf magic|syntax error: .{0,12}\(.{0,3} unexpected", fatal=True),
    _Sign("wrong_abi", "A library is not built for 16 KB pages", r"cannot be smaller than system page size|"
          r"empty/missing dt_hash/dt_gnu_hash",  # Android 15's linker misreads such a library, and says only this
          "Link it with -z max-page-size=16384. For Paddle Lite, `droidbench toolchain build paddle-lite` does.",
          fatal=True),
    _Sign("missing_library", "A library that the program needs is missing or does not fit",
          r"cannot link executable.{0,300}libc\+\+_shared\.so\" not found",
          "Give libc++_shared.so with --lib. It is in the NDK's sysroot.", fatal=True),
    _Sign("missing_library", "A library that the program needs is missing or does not fit",
          r"cannot link executable|error while loading shared libraries|symbol lookup error", fatal=True),
    _Sign("permission", "The program may not be run", r"(can't execute|sh: .{1,300}): permission denied", fatal=True),
    _Sign("cores_refused", "The phone refused the power mode's cores", r"taskset: .{0,200}invalid argument",
          fatal=True),
    _Sign("missing_tool", "The device has no taskset", r"taskset: (inaccessible or |command )?not found",
          "Use --power-mode no-bind, or --program runner, which binds itself."),
    _Sign("no_space", "The storage is full", r"no space left on device|disk quota exceeded"),
    _Sign("disconnected", "The phone was lost", r"(adb|error): (device (offline|unauthorized|('.{1,80}' )?not found)|"
          r"no devices(/emulators)? found|closed|protocol fault)"),
    _Sign("out_of_memory", "Memory ran out", r"bad_alloc|out of memory|cannot allocate memory|failed to allocate "
          r"memory|cl_out_of_host_memory|cl_mem_object_allocation_failure|(?m:^killed\s{0,9}$)|"
          r"line \d{1,9}: {1,9}\d{1,9} killed"),
    _Sign("model_version", "The model's IR version or opset is too new for this ONNX Runtime",
          r"unsupported model ir version|opset \d{1,9} is under development|official support for domain",
          "Give a newer libonnxruntime.so with --lib (for a stock program, a newer --binary), or set `version` under "
          "[onnxruntime-android] in the TOML file that DROIDBENCH_MANIFEST names. Or export the model with an older "
          "opset and IR version.", fatal=True),
    _Sign("model_version", "The model is made for another version of the runtime",
          r"didn't find op for builtin opcode '\w{1,80}' version '(?!1')|schema version \d{1,9} not equal|"
          r"param is too old|has upgraded the naive-buffer model format|"
          r"error:? .{0,200}version of opt|unsupported model format", fatal=True),
    _Sign("unsupported_op", "The runtime lacks an operator", r"this model is not supported, because|these "
          r"unsupported ops are|use paddle-lite lib with all ops|no kernels? found for",
          "Use a build of Paddle Lite that has this operator (with_extra, and OpenCL for io_copy). Otherwise try "
          "another backend, or export the model without it.", fatal=True),
    _Sign("unsupported_op", "The runtime lacks an operator", r"didn't find op for builtin|unresolved custom op|"
          r"select tensorflow op\(s\), included|not exists or registered|could not find an implementation for|"
          r"is not a registered function/op|no op registered for", fatal=True),
    _Sign("bad_model", "The model is in Paddle 3's format", r"idx >= blocks\.size\(\)",
          "Export it again with FLAGS_enable_pir_api=0, which gives a .pdmodel.", fatal=True),
    _Sign("bad_model", "The model cannot be read", r"should be 'tfl3'|not a valid flatbuffer|model format cannot be "
          r"recognized|mode file\[|protobuf parsing failed|invalid_protobuf|invalid_graph|no_suchfile|"
          r"invalidate buffer to create|parse (magic|layer_count) failed|fopen .{1,300}\.param failed", fatal=True),
    _Sign("bad_model", "The model cannot be read", r"failed to read \d{1,20} bytes|unable to open file|is not existed|"
          r"failed to (mmap|load) model"),
    _Sign("bad_shape", "The backend keeps one shape", r"cannot change an input's shape between rounds",
          "Time each shape alone, or use --backend cpu."),
    _Sign("bad_shape", "A carried state grows", r"so it cannot be run for a duration", "Give --repeats instead."),
    _Sign("bad_shape", "An output does not fit its input", r"cannot be carried into an input",
          "Carry it into an input of its type and rank. `droidbench inspect` lists them."),
    _Sign("bad_shape", "LiteRT cannot empty an input", r"litert cannot resize the input .{1,300}, which is empty",
          "Start from a size of 1, or give LiteRT 2.4.1 or later with --lib."),
    _Sign("bad_shape", "An input's shape or type does not fit the model", r"num_input_elements != num_output|"
          r"checkshape\(\)|the network has \d{1,9} inputs|got invalid dimensions|invalid rank for input|are not "
          r"broadcastable|cannot be reshaped|error input tensor precision type|unexpected input data type|"
          r"must set --input_shape|attempting to broadcast an axis"),
    _Sign("delegate_failed", "The accelerator refused the model", r"tflitegpudelegate (init|prepare|invoke): "
          r"(?!.{0,200}open opencl library)\w{1,60}:"),
    _Sign("no_opencl", "OpenCL cannot be used", r"(can ?not|failed to|unable to) (open|load|find) (the )?opencl|check "
          r"opencl env failed|opencl (is )?not (supported|available|found)|libopencl[\w.-]{0,20}\"? not found|"
          r"cl_platform_not_found|cl_device_not_found|invalid opencl|no opencl (device|platform)"),
    _Sign("delegate_failed", "The accelerator refused the model", r"delegate is not initialized|delegate "
          r"application failure|failed to apply \w{1,40} delegate|disallowed cpu fallback|delegate\w{0,4}\) failed "
          r"to|nn api returned error|execution provider is not supported"),
    _Sign("missing_library", "A library cannot be loaded", r"dlopen failed|cannot open shared object|cannot locate "
          r"symbol"),
    _Sign("unsupported_op", "An operator refused its inputs", r"node number \d{1,9} \(\w{1,80}\) failed to"),
    _Sign("bad_model", "The model cannot be read", r"network graph not ready|could not open '|no model path is set"),
    _Sign("no_result", "The program refused its arguments", r"unknown command line flag|must set --backend",
          "This is another program, or another version of it. Check --binary and --program, or give the exact "
          "words with --command.", fatal=True),
    *_SPOILERS,
    _Sign("wrong_abi", "The program is missing, or is built for Linux and not for Android",
          r"sh: .{1,300}: no such file or directory"),
    _Sign("no_result", "The program is not on the device", r"sh: .{1,300}: (inaccessible or |command )?not found",
          "Give it with --binary, and call it {binary} in --command."),
    _Sign("permission", "A file may not be used", r"permission denied|read-only file system",
          "The phone's shell may write under /data/local/tmp alone. Check the paths that the program uses."),
    _Sign("crash", "The program used an instruction that this CPU lacks", r"illegal instruction|\(sigill\)",
          "Use a build without ARMv8.2 instructions. Try --precision fp32."),
    _Sign("model_version", "The program crashed on a model from another version of the converter",
          r"version of opt that transformed this model is not consistent", warning=True),
    _Sign("delegate_failed", "Vulkan cannot be used", r"vk(createinstance|createdevice|enumeratephysicaldevices) "
          r"failed|no vulkan device|load vulkan driver failed",
          "Run it on the CPU, or on a phone whose Vulkan driver works.", warning=True),
    _Sign("crash", "The program stopped without saying why", r"uncaught exception of type std::exception",
          "Paddle Lite fails so when it is built without logging, as benchmark_bin is. Check the model and its "
          "shapes with `droidbench inspect`. Try --program runner, which says more."),
    _Sign("crash", "The program crashed", _CRASH),
)  # fmt: skip

_SIGNALS = {4: "SIGILL", 5: "SIGTRAP", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 11: "SIGSEGV"}
_STATUSES: dict[int, tuple[Cause, str]] = {
    124: ("timeout", "The program ran out of time."),
    126: ("permission", "The program may not be run."),
    137: ("out_of_memory", "The program was killed, as the system does when memory runs out."),
}
# A program fails as it starts or as it ends, so the middle of a long log is not searched.
_SEARCHED_CHARS = 200_000
_QUOTED_CHARS = 300


def hint(cause: Cause, said: str = "") -> str:
    """The cure for a cause, or a closer one if what the runtime `said` has its own."""
    closer = (sign.hint for sign in _SIGNS if sign.cause == cause and re.search(sign.pattern, said.lower()))
    return next(filter(None, closer), _HINTS[cause])


def _quote(text: str, at: int) -> str:
    start = max(text.rfind("\n", 0, at) + 1, at - _QUOTED_CHARS // 2)
    return " ".join(text[start : start + _QUOTED_CHARS].partition("\n")[0].split())


def _lower(text: str) -> str:
    return text.encode("ascii", "replace").decode().lower()  # of the same length, as str.lower alone is not


def _failure(sign: _Sign, text: str, at: int) -> Failure:
    return Failure(sign.cause, f"{sign.summary}: {_quote(text, at)}", sign.hint or hint(sign.cause))


def spoiled(lines: Sequence[str]) -> Failure | None:
    """The first error in these lines that makes the times beside it worthless, however well formed they are."""
    for number in spoilers.lines_in(lines):
        for sign in _SPOILERS:
            if found := re.search(sign.pattern, _lower(lines[number])):
                return _failure(sign, lines[number], found.start())
    return None


def death(log: Log, start: int, stop: int) -> Failure | None:
    """Why a process died within these lines, if one did."""
    deaths = log.deaths[bisect_left(log.deaths, start) : bisect_left(log.deaths, stop)]
    if not deaths:
        return None
    stop = min(deaths[-1] + 2, stop)  # what() follows `terminate called`
    return diagnose("\n".join(log.raw[start:stop])) or diagnose("\n".join(log.lines[start:stop]))


def crashed_afterwards(failure: Failure) -> Notice:
    """The warning for a process that gave its whole result, and then died."""
    return Notice("crashed_afterwards", f"The times are complete, but the log also shows a crash. {failure.message}")


def diagnose(text: str, exit_status: int | None = None, *, fatal_only: bool = False) -> Failure | None:
    """Find why a program gave no result. Programs that succeed print errors too, so ask only about one that did not.

    With `fatal_only`, heed just the lines after which no process gives a result.
    """
    if len(text) > 2 * _SEARCHED_CHARS:
        text = f"{text[:_SEARCHED_CHARS]}\n{text[-_SEARCHED_CHARS:]}"
    text = without_bold(without_colour(text))
    lower = _lower(text)
    status = exit_status or 0
    status = 128 - status if status < 0 else status  # Python's way to report a signal, as a shell's
    for sign in _SIGNS:
        found = re.search(sign.pattern, lower) if sign.fatal or not fatal_only else None
        if found and (not sign.warning or status - 128 in _SIGNALS or re.search(_CRASH, lower)):
            return _failure(sign, text, found.start())
    if status in _STATUSES:
        cause, message = _STATUSES[status]
        return Failure(cause, message, hint(cause))
    if status - 128 in _SIGNALS:
        return Failure("crash", f"The program crashed with {_SIGNALS[status - 128]}.", hint("crash"))
    return None


def printed(output: Output) -> str:
    """Both streams, since programs disagree on which one a result belongs to."""
    return f"{output.stdout}\n{output.stderr}" if output.stderr else output.stdout


def failed(output: Output, lacking: str = "The program printed no result.") -> Failed:
    """The error for a launch whose result is not complete. `lacking` is the message when no cause shows."""
    text = printed(output)
    if failure := diagnose(text, output.exit_status):
        return Failed(failure.cause, failure.message, failure.hint, text)
    if output.exit_status:
        lacking += f" It exited with status {output.exit_status}."
    if last := (output.stderr.strip() or output.stdout.strip())[-_SEARCHED_CHARS:].rpartition("\n")[2]:
        lacking += f" Its last line: {_quote(without_colour(last), 0)}"
    return Failed("no_result", lacking, hint("no_result"), text)
