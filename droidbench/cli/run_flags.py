"""The flags that `run`, `profile` and `pipeline` share. Each parameter has the name of its setting."""

from typing import Annotated, Any, cast

import typer

from droidbench.cli.console import AdbServers, Devices, Json, Yes
from droidbench.errors import UsageError
from droidbench.programs.table import NAMES as PROGRAMS
from droidbench.record.base import POWER_MODES


def _flag(help: str, metavar: str, *choices: str) -> Any:
    return typer.Option(help=help, metavar=metavar, autocompletion=(lambda: list(choices)) if choices else None)


def _switch(flag: str, help: str) -> Any:
    return typer.Option(flag, help=help)


Many = list[str] | None
One = str | None


def sweep(
    context: typer.Context,
    models: Annotated[Many, typer.Argument(metavar="FILE", help="What to time.", show_default=False)] = None,
    device: Devices = None,
    backend: Annotated[Many, _flag("cpu (or arm, x86), opencl. Default: cpu.", "LIST", "cpu", "opencl")] = None,
    threads: Annotated[Many, _flag("Like 1,2,4 or 1-4. Default: 1.", "LIST")] = None,
    power_mode: Annotated[
        Many,
        _flag(f"Which cores: {', '.join(POWER_MODES)}, or 0-5. Default: high.", "LIST", *POWER_MODES),
    ] = None,
    precision: Annotated[
        Many, _flag("fp32, fp16. Default: the model's; fp16 on OpenCL.", "LIST", "fp32", "fp16")
    ] = None,
    batch: Annotated[Many, _flag("Batch sizes. Default: the model's.", "LIST")] = None,
    input_shape: Annotated[
        Many, _flag("Like 1,3,224,224:1,5 or name=1x3x224x224; repeat it to sweep. Default: the model's.", "SHAPE")
    ] = None,
    input: Annotated[Many, _flag("Data for an input; repeatable. Default: seeded.", "[NAME=]FILE.npy")] = None,
    warmup: Annotated[One, _flag("Rounds before the measured ones. Default: 10.", "N")] = None,
    repeats: Annotated[One, _flag("Measured rounds in a launch. Default: 20.", "N")] = None,
    launches: Annotated[One, _flag("Launches of each configuration, in all. Default: 8.", "N")] = None,
    until_decided: Annotated[
        bool, _switch("--until-decided", "Drop clear losers, and launch the close ones up to --launches (24) times.")
    ] = False,
    quick: Annotated[bool, _switch("--quick", "One launch; no waiting, plots or verdict.")] = False,
    target_ci: Annotated[One, _flag("Add launches until each interval is this narrow.", "PERCENT")] = None,
    margin: Annotated[One, _flag("Differences within this are equivalent. Default: 3%.", "PERCENT")] = None,
    compare_models: Annotated[bool, _switch("--compare-models", "Rank all the models together.")] = False,
    baseline: Annotated[One, _flag("An old model, interleaved with the new one.", "MODEL")] = None,
    baseline_lib: Annotated[Many, _flag("An old runtime library, likewise; repeatable.", "PATH")] = None,
    fail_slower: Annotated[One, _flag("Exit with 3 if this much slower than the baseline.", "PERCENT")] = None,
    duration: Annotated[One, _flag("Run without a break for this long, like 10m.", "TIME")] = None,
    rate: Annotated[One, _flag("Pace the rounds at this many a second.", "HZ")] = None,
    cooldown: Annotated[One, _flag("Longest wait to cool before a launch; 0 for none. Default: 60s.", "TIME")] = None,
    max_temp: Annotated[One, _flag("Wait while hotter than this. Default: 3 above the start.", "CELSIUS")] = None,
    fixed_performance: Annotated[bool, _switch("--fixed-performance", "Use Android's fixed-performance mode.")] = False,
    lock_clocks: Annotated[bool, _switch("--lock-clocks", "Pin the CPU's clocks. Needs root.")] = False,
    screen_off: Annotated[bool, _switch("--screen-off", "Measure with the screen off. Default: kept on.")] = False,
    max_time: Annotated[One, _flag("A bound on the whole run.", "TIME")] = None,
    timeout: Annotated[One, _flag("A bound on one launch. Default: grows with the work.", "TIME")] = None,
    program: Annotated[One, _flag(f"One of {', '.join(PROGRAMS)}.", "NAME", *PROGRAMS)] = None,
    binary: Annotated[One, _flag("Use this executable or script. Default: built or fetched.", "FILE")] = None,
    lib: Annotated[Many, _flag("Push this library, or folder of them; repeatable.", "PATH")] = None,
    command: Annotated[One, _flag("Any program, like '{binary} --graph={model} -t {threads}'.", "TEMPLATE")] = None,
    round_pattern: Annotated[One, _flag("With --command: finds a round's milliseconds in a line.", "REGEX")] = None,
    option: Annotated[Many, _flag("A setting of the runtime; repeatable.", "KEY=VALUE")] = None,
    env: Annotated[Many, _flag("A variable for the process; repeatable.", "KEY=VALUE")] = None,
    abi: Annotated[One, _flag("Default: the phone's first.", "ABI", "arm64-v8a", "armeabi-v7a", "x86_64")] = None,
    params: Annotated[One, _flag("A Paddle model's weights, if they lie apart.", "FILE")] = None,
    opencl_threads: Annotated[Many, _flag("Thread counts for OpenCL. Default: the first of --threads.", "LIST")] = None,
    save_outputs: Annotated[bool, _switch("--save-outputs", "Keep each configuration's outputs as .npy.")] = False,
    seed: Annotated[One, _flag("Decides the order of launches. Default: 0.", "N")] = None,
    adb_server: AdbServers = None,
    wait_lock: Annotated[One, _flag("Wait this long for a phone that is in use. Default: 0.", "TIME")] = None,
    reconnect: Annotated[One, _flag("Wait this long for a lost phone. Default: 60s.", "TIME")] = None,
    plan: Annotated[One, _flag("Settings from a TOML file; flags override it.", "FILE")] = None,
    resume: Annotated[One, _flag("Complete a run that was cut short, or raise its --launches.", "RUN")] = None,
    dry_run: Annotated[bool, _switch("--dry-run", "List the launches and their commands, and run none.")] = False,
    out: Annotated[One, _flag("The run's folder. Default: results/<time>-<model>.", "FOLDER")] = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    from droidbench import api
    from droidbench.cli.outcome import finish
    from droidbench.record.plan import Kind

    given = {name: value for name, value in context.params.items() if value not in (None, False, (), [])}
    settings = cast(api.Settings, {name: given[name] for name in given if name in api.Settings.__annotations__})
    kind = cast(Kind, context.command.name)
    if resume is not None and models:
        raise UsageError("--resume keeps the run's own models.", f"Leave out {models[0]}.")
    if dry_run:
        from droidbench.cli.dry_run import print_launches

        print_launches(api.rehearse(kind, models or (), resume, settings), as_json)
    else:
        finish(api.start(kind, models or (), settings) if resume is None else api.resume(resume, **settings), as_json)
