"""Two results that ran the same thing in the same way. More launches of them would only measure the noise."""

from msgspec.structs import replace

from droidbench.analysis.result import Result


def _as_run(result: Result) -> object:
    asked, ran, plan = result.configuration, result.effective, result.header.plan
    configuration = replace(
        asked,
        model=None,
        baseline=False,
        threads=ran.threads or asked.threads,
        precision=ran.precision or asked.precision,
        power_mode=None if ran.cores else asked.power_mode,
    )
    # A converter's output differs from one time to the next.
    files = sorted((each.role, each.sha256) for each in result.case.artifacts if each.role != "converted")
    phone = (result.case.device_id, plan.fixed_performance, plan.lock_clocks, plan.screen_off)
    spec = result.header.spec_of(asked.model)
    data = spec and replace(spec, path="", name=None, params=None, input_shapes=())
    return (
        configuration,
        data,
        sorted(ran.cores or ()),
        files,
        phone,
        plan.env,
        plan.command,
        plan.rate_hz,
        plan.duration_s,
    )


def are_twins(one: Result, other: Result) -> bool:
    """Only the models' hashes can show it: a log's two results may differ in what it does not say."""
    return any(each.role == "model" for each in one.case.artifacts) and _as_run(one) == _as_run(other)
