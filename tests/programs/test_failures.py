from typing import get_args

import pytest

from droidbench.errors import Cause
from droidbench.programs.failures import diagnose, hint


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('CANNOT LINK EXECUTABLE "./x": library "libomp.so" not found', "missing_library"),
        ('CANNOT LINK EXECUTABLE "./x": "libomp.so" is 32-bit instead of 64-bit', "wrong_abi"),
        ('CANNOT LINK EXECUTABLE "x": alignment (4096) cannot be smaller than system page size (16384)', "wrong_abi"),
        (
            'CANNOT LINK EXECUTABLE "./x": empty/missing DT_HASH/DT_GNU_HASH in "libnet.so" (new hash type?)',
            "wrong_abi",
        ),
        ('dlopen failed: empty/missing DT_HASH/DT_GNU_HASH in "libnet.so"', "wrong_abi"),
        ("/system/bin/sh: ./x: not executable: 32-bit ELF file", "wrong_abi"),
        ("/system/bin/sh: ./x: No such file or directory", "wrong_abi"),
        ("error: only position independent executables (PIE) are supported.", "not_pie"),
        ("/system/bin/sh: /sdcard/x: can't execute: Permission denied", "permission"),
        ("ERROR: Didn't find op for builtin opcode 'ADD' version '9'", "model_version"),
        ("ERROR: Didn't find op for builtin opcode 'SIGN' version '1'", "unsupported_op"),
        ("[F  1/ 2 file.cc:9 Load] The model format cannot be recognized.\nAborted", "bad_model"),
        ("[F  1/ 2 file.cc:9 Run] Check failed: op_->CheckShape()\nAborted", "bad_shape"),
        ('Can not open OpenCL library - dlopen failed: library "libOpenCL.so" not found', "no_opencl"),
        ("ERROR: TfLiteGpuDelegate Init: PAD: bad padding\nSegmentation fault", "delegate_failed"),
        ("terminating with uncaught exception of type std::bad_alloc\nAborted", "out_of_memory"),
        ("taskset: failed to set 4321's affinity: Invalid argument", "cores_refused"),
        ("taskset: failed to set pid 4321's affinity: Invalid argument", "cores_refused"),
        ("/system/bin/sh: taskset: inaccessible or not found", "missing_tool"),
        ("write: No space left on device", "no_space"),
        ("adb: device 'abc' not found", "disconnected"),
        ("ERROR: unknown command line flag 'graph'", "no_result"),
        ("\x1b[31mIllegal instruction\x1b[0m", "crash"),
    ],
)
def test_a_cause_comes_before_its_consequences(text, cause):
    failure = diagnose(f"İ chatter\n{text}\n", 134)
    assert failure.cause == cause
    assert text.partition("\n")[0][-20:].removesuffix("\x1b[0m") in failure.message


@pytest.mark.parametrize(("status", "cause"), [(139, "crash"), (-6, "crash"), (137, "out_of_memory"), (124, "timeout")])
def test_a_silent_program_is_judged_by_its_exit_status(status, cause):
    assert diagnose("", status).cause == cause


def test_ordinary_output_has_no_cause():
    assert diagnose("loading\nERROR: File cache.bin couldn't be opened for reading: No such file\n", 0) is None


@pytest.mark.parametrize(
    "said",
    [
        "Unsupported model IR version: 12, max supported IR version: 10",
        "Opset 24 is under development. Current official support for domain ai.onnx is till opset 22.",
    ],
)
def test_an_onnx_model_that_is_too_new_is_told_how_to_get_a_newer_library(said):
    failure = diagnose(said)
    assert (failure.cause, failure.hint) == ("model_version", hint("model_version", said))
    assert all(word in failure.hint for word in ("--lib", "`version`", "DROIDBENCH_MANIFEST"))


def test_every_cause_has_a_cure_of_its_own():
    assert len({hint(cause) for cause in get_args(Cause)}) == len(get_args(Cause))
