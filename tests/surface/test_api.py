"""The public API keeps the names and signatures in api.pyi. It may gain names, and parameters that have defaults."""

import importlib
import inspect
import runpy
import typing
from pathlib import Path

import pytest

import droidbench
from droidbench import api, errors, results, timing

STUB = runpy.run_path(str(Path(__file__).with_name("api.pyi")))
SETTINGS = """
    plan out yes quiet device adb_server abi backend threads opencl_threads batch power_mode precision params
    input_shape input option env program binary lib command round_pattern warmup repeats launches until_decided duration
    rate seed quick max_time timeout target_ci margin compare_models baseline baseline_lib fail_slower cooldown max_temp
    fixed_performance lock_clocks screen_off save_outputs wait_lock reconnect
"""
CAUSES = """
    missing_library wrong_abi not_pie permission model_version bad_model unsupported_op bad_shape no_opencl
    delegate_failed out_of_memory no_space timeout disconnected no_result crash cores_refused missing_tool unavailable
"""


def assert_takes_the_same_calls(old, new):
    was, now = (
        [each.replace(annotation=each.empty) for each in inspect.signature(function).parameters.values()]
        for function in (old, new)
    )
    added = [each for each in now if each.name not in {parameter.name for parameter in was}]
    assert [each for each in now if each not in added] == was, old.__qualname__
    for each in added:
        assert each.default is not each.empty, f"{old.__qualname__} now needs {each.name}"
        moved = [later for later in now[now.index(each) :] if later in was and later.kind < later.KEYWORD_ONLY]
        assert not moved, f"{each.name} takes another's place in {old.__qualname__}"


def assert_has_all_of(stub, real):
    for name in vars(stub).get("__annotations__", ()):
        assert hasattr(real, name), f"{stub.__qualname__}.{name}"
    for name, member in vars(stub).items():
        if inspect.isclass(member):
            assert_has_all_of(member, getattr(real, name))
        elif inspect.isfunction(member) and not name.startswith("__annotate"):
            assert_takes_the_same_calls(member, getattr(real, name))


@pytest.mark.parametrize("name", ["droidbench", "api", "results", "timing", "errors"])
def test_a_module_keeps_its_names_and_signatures(name):
    assert_has_all_of(STUB[name], importlib.import_module(name if name == "droidbench" else f"droidbench.{name}"))


def test_the_package_exports_the_modules_own_objects():
    homes = {api: "run profile pipeline resume", results: "Run load", timing: "Timer", errors: "DroidbenchError"}
    for module, names in homes.items():
        for name in names.split():
            assert name in droidbench.__all__
            assert getattr(droidbench, name) is getattr(module, name)


def test_every_setting_is_still_typed_and_optional():
    assert set(SETTINGS.split()) <= api.Settings.__optional_keys__
    assert not api.Settings.__required_keys__


def test_errors_keep_their_family_and_exit_statuses():
    made = [kind("Cause.", "Cure.") for kind in (errors.DroidbenchError, errors.UsageError, errors.Unavailable)]
    made += [errors.Unsupported("Cause.", "Cure."), failed := errors.Failed("crash", "Cause.", "Cure.", "output")]
    assert all(isinstance(error, errors.DroidbenchError) for error in made)
    assert {(error.message, error.hint, str(error)) for error in made} == {("Cause.", "Cure.", "Cause. Cure.")}
    assert [error.exit_status for error in made] == [1, 2, 1, 1, 1]
    assert (failed.cause, failed.log) == ("crash", "output")
    assert set(CAUSES.split()) <= set(typing.get_args(errors.Cause))


def test_an_unknown_setting_is_refused_with_the_nearest():
    with pytest.raises(errors.UsageError, match=r"There is no setting 'thread'\. Did you mean .?threads"):
        droidbench.run("net.onnx", thread=2)
