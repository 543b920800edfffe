"""Made-up records, for the tests of what is derived from one."""

import numpy as np
from msgspec.structs import replace

from droidbench.analysis.summary import summarise
from droidbench.record.base import Failure
from droidbench.record.device import Battery, Cluster, Conditions, DeviceFacts
from droidbench.record.launch import Effective, Launch, Measurement, Op, OutputCheck, Stage
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration, Plan
from droidbench.record.run import Artifact, Case, Header, Record

PHONE = DeviceFacts(
    id="A1",
    brand="Acme",
    phone_model="One",
    android="14",
    api_level=34,
    abi="arm64-v8a",
    soc="SM8250",
    gpu="Adreno 650",
    clusters=(
        Cluster(cpus=(0, 1, 2, 3), core="Cortex-A55", max_khz=1_800_000),
        Cluster(cpus=(4, 5, 6, 7), core="Cortex-A77", max_khz=2_800_000),
    ),
    battery=Battery(level=80, temperature_c=29.0),
)
MATCH = OutputCheck(verdict="match", message="The output matches.", error=1e-6)
CRASH = Failure("crash", "The program died of SIGSEGV.", "Try another build.")
HOSTILE = '=1+1 <img src=x onerror="alert(1)"></script> [red]|*b* `c` $\\bad$ {{7}} \x1b[31m 模型'


def case(id_, *, device="A1", artifacts=(), skipped=None, failure=None, **axes):
    axes = {"model": "net", "backend": "cpu", "threads": 1, "runtime": "litert", "program": "runner", **axes}
    asked = Configuration(**axes)
    return Case(id=id_, device_id=device, configuration=asked, artifacts=artifacts, skipped=skipped, failure=failure)


def launch(case_id, rounds=(), block=0, **fields):
    """Takes the fields of a launch and of its measurement alike."""
    measured = {name: fields.pop(name) for name in list(fields) if name in Measurement.__struct_fields__}
    measurement = None if "failure" in fields else Measurement(rounds_ms=tuple(map(float, rounds)), **measured)
    return Launch(case=case_id, block=block, measurement=measurement, **fields)


def steady(case_id, ms, *, launches=8, noise=0.002, seed=0, **fields):
    """Launches that are all near `ms`."""
    random = np.random.default_rng([seed, *case_id.encode()])
    centres = ms * np.exp(random.normal(0, noise, launches))
    rounds = centres[:, None] * np.exp(random.normal(0, noise, (launches, 9)))
    return [launch(case_id, each, block, **fields) for block, each in enumerate(rounds)]


def record(cases, launches, /, *, devices=(PHONE,), models=(), notices=(), **plan):
    plan.setdefault("launches", 1)
    header = Header(
        droidbench="0.1.0",
        created="2026-01-02T03:04:05.000+00:00",
        command=("droidbench", "run", "my net.tflite"),
        plan=Plan(**plan),
        devices=tuple(devices),
        models=tuple(models),
        cases=tuple(cases),
        notices=tuple(notices),
    )
    return Record(header=header, launches=tuple(launches))


def sweep(latencies, *, launches=8, noise=0.002, seed=0, model="net", **plan):
    """A case for each latency, named t1, t2, ... for its threads."""
    cases = [case(f"t{threads}", threads=threads, model=model) for threads in range(1, len(latencies) + 1)]
    pairs = zip(cases, latencies, strict=True)
    every = [one for each, ms in pairs for one in steady(each.id, ms, launches=launches, noise=noise, seed=seed)]
    return record(cases, every, **plan)


def only(launches, *, plan=None, device=PHONE, **axes):
    """The result of a run of the one case "c"."""
    return summarise(record([case("c", **axes)], launches, devices=[device], **(plan or {}))).results[0]


def codes(result):
    return [notice.code for notice in result.warnings]


def reading(temperature_c=35.0, cap_khz=2_800_000, **fields):
    clocks = (1_800_000, cap_khz)
    return Conditions(temperature_c=temperature_c, clocks_khz=clocks, caps_khz=clocks, **fields)


def lifelike(cases, latency_of, *, launches=8, repeats=20):
    """Interleaved launches with warm-up, spikes and rising heat."""
    random, every, clock = np.random.default_rng(1), [], 0.0
    for block in range(launches):
        for index in random.permutation(len(cases)):
            each = cases[index]
            asked, heat = each.configuration, float(1 - np.exp(-clock / 80))
            times = latency_of(asked) * np.exp(random.normal(0.05 * heat, 0.015) + random.normal(0, 0.03, repeats + 10))
            times[random.random(len(times)) < 0.02] *= 1.4
            times[:3] *= (20 if asked.backend == "opencl" else 2.5, 1.3, 1.1)
            ran = Effective(backend=asked.backend, threads=asked.threads, cores=(4, 5, 6, 7), precision=asked.precision)
            conditions = {"before": reading(33 + 12 * heat), "after": reading(34 + 12 * heat + (asked.threads or 1))}
            start = {
                "warmup_ms": tuple(times[:10].tolist()),
                "init_ms": float(random.normal(42, 2)),
                "peak_rss_mb": 61.0,
            }
            place = {"started": 1.7e9 + clock, "wall_s": 1.0, "command": f"./runner --threads {asked.threads}"}
            every.append(launch(each.id, times[10:], block, effective=ran, check=MATCH, **conditions, **start, **place))
            clock += 2.0
    return every


def soak(case_id, rounds=6000, seconds=600.0):
    """A launch, unplugged at 4 W, that is capped at 40% of its length and goes from 20 to 30 ms."""
    starts = np.linspace(1, 1 + seconds, rounds, endpoint=False)
    times = np.where(starts < 1 + 0.4 * seconds, 20, 30) * np.exp(np.random.default_rng(2).normal(0, 0.02, rounds))
    battery = Battery(level=70, voltage_mv=4000, current_ma=1000.0, plugged=False, charging=False)
    during = tuple(
        reading(
            35 + 25 * min(share / 0.4, 1),
            2_800_000 if share < 0.4 else 1_900_000,
            at_s=1 + share * seconds,
            battery=battery,
        )
        for share in (np.arange(100) / 100).tolist()
    )
    return launch(case_id, times, starts_s=tuple(starts.tolist()), before=reading(), during=during, started=1.7e9)


def layers(slow=1.0, name="conv"):
    shared = {"backend": "cpu", "calls": 1.0}
    return (
        Op(name=f"{name}1", type="FusedConv", kernel="im2col", input_shapes=((1, 1, 28, 28),), mean_ms=2.0, **shared),
        Op(name="pool", type="MaxPool", mean_ms=0.5, **shared),
        Op(
            name=f"{name}2",
            type="FusedConv",
            kernel="winograd" if slow == 1 else "im2col",
            mean_ms=6.0 * slow,
            **shared,
        ),
        Op(name="fc", type="Gemm", mean_ms=1.5, **shared),
    )


STAGES = (
    Stage(name="classify", level=1, mean_ms=12.0, source="app.toml:1"),
    Stage(name="resize", level=2, mean_ms=1.5),
    Stage(name="model", level=2, mean_ms=10.0),
    Stage(name="top_k", level=2, mean_ms=0.25),
)


def everything(model="mobilenet_v1"):
    """A run with something in each part of the report."""
    files = (Artifact(role="model", name=f"{model}.onnx", sha256="ab" * 32, size=17_000_000),)
    common = {"model": model, "artifacts": files, "input_shapes": ((1, 3, 224, 224),), "power_mode": "high", "batch": 1}
    cases = [case(f"cpu{threads}", threads=threads, precision="fp32", **common) for threads in (1, 2, 4, 8)]
    cases += [case("gpu", backend="opencl", precision="fp16", **common)]
    cases += [case("wrong", backend="opencl", precision="fp32", **common)]
    speeds = {1: 61.0, 2: 33.0, 4: 19.0, 8: 19.2}
    every = lifelike(
        cases, lambda c: speeds[c.threads] if c.backend == "cpu" else 24.0 if c.precision == "fp16" else 9.0
    )
    wrong = OutputCheck(verdict="wrong", message=f"Output {model} differs from the CPU's by 87%.", error=0.87)
    for index, each in enumerate(every):
        if each.case == "wrong":
            every[index] = replace(each, check=wrong)
        elif each.case == "cpu8":
            ran = replace(each.measurement.effective, threads=4)
            every[index] = replace(each, measurement=replace(each.measurement, effective=ran))
    every += [
        launch("gpu", purpose="cold", kernel_cache="cold", init_ms=640.0, first_ms=2100.0),
        launch("cpu4", purpose="profile", ops=layers(name=model[:40]), stages=STAGES),
        launch("cpu1", purpose="profile", ops=layers(7, model[:40])),
        launch(
            "crash", failure=Failure("crash", f"{model} died of SIGSEGV.", "Try another build."), log="logs/crash.log"
        ),
    ]
    cases += [case("crash", threads=3, precision="fp32", **common)]
    cases += [case("half", precision="fp16", skipped="This CPU has no fp16 arithmetic.", **common)]
    graph = {"Conv": 2, "Relu": 2, "MaxPool": 1, "Reshape": 1, "Gemm": 1}
    return record(
        cases, every, models=[ModelInfo(name=model, format="onnx", path="/m.onnx", operators=graph)], launches=8
    )


def two_hundred():
    """Two phones, two models, and fifty settings of each."""
    modes = ("high", "low", "full", "no-bind", "rand-high")
    settings = [("cpu", threads, bits) for threads in (1, 2, 3, 4) for bits in ("fp32", "fp16")]
    settings += [("opencl", 1, "fp32"), ("opencl", 1, "fp16")]
    every, cases = [], []
    for device, speed in (("A1", 1.0), ("B2", 1.7)):
        own = [
            case(
                f"{device}-{model}-{mode}-{backend}-{threads}-{bits}",
                device=device,
                model=model,
                power_mode=mode,
                backend=backend,
                threads=threads,
                precision=bits,
            )
            for model in ("mobilenet_v1", "人脸检测")
            for mode in modes
            for backend, threads, bits in settings
        ]

        def latency(asked, speed=speed):
            cpu = 60 / asked.threads**0.8 * (1, 3.1, 1.2, 1.05, 1.01)[modes.index(asked.power_mode)]
            return (
                speed
                * len(asked.model)
                / 12
                * (cpu if asked.backend == "cpu" else 26)
                * (0.6 if asked.precision == "fp16" else 1)
            )

        cases += own
        every += lifelike(own, latency, launches=4)
    return record(cases, every, devices=[PHONE, replace(PHONE, id="B2", phone_model="Lite")], launches=4)
