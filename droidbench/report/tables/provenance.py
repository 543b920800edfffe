"""Where the numbers came from: devices, commands, versions and hashes."""

import shlex
from collections import defaultdict

from droidbench.analysis import labels
from droidbench.analysis.result import Result, Summary
from droidbench.record.device import DeviceFacts
from droidbench.record.run import Artifact, Header
from droidbench.report import words
from droidbench.report.tables.table import Column, Table, figures, table
from droidbench.text import count_of, options_text


def title(summary: Summary) -> str:
    return summary.title or subject(summary)


def subject(summary: Summary) -> str:
    if len(summary.rankings) == 1:
        return summary.rankings[0].title
    models = list(dict.fromkeys(filter(None, (result.configuration.model for result in summary.results))))
    phones = list(labels.device_names(summary.devices).values())
    subject = " and ".join(models) if len(models) <= 2 else f"{len(models)} models"
    place = " and ".join(phones) if len(phones) <= 2 else f"{len(phones)} devices"
    return " on ".join(filter(None, (subject or "Results", place)))


def extent(summary: Summary) -> str:
    launches = [launch for result in summary.results for launch in result.launches]
    rounds = sum(len(launch.measurement.rounds_ms) for launch in launches if launch.measurement)
    counts = {"run": len(summary.headers) * (len(summary.headers) > 1), "configuration": len(summary.results)}
    counts |= {"launch": len(launches), "round": rounds}
    return ", ".join(count_of(count, noun) for noun, count in counts.items() if count)


def device_name(device: DeviceFacts) -> str:
    if device.id == "local":
        return "This computer"
    brand, model = device.brand or "", device.phone_model or ""
    return (model if model.lower().startswith(brand.lower()) else f"{brand} {model}".strip()) or device.id


def device_facts(device: DeviceFacts) -> list[str]:
    clusters = [
        f"{len(each.cpus)}x {each.core or 'CPU'}" + (f" {each.max_khz / 1e6:.2f} GHz" if each.max_khz else "")
        for each in reversed(device.clusters)
    ]
    facts = (device.soc, " + ".join(clusters), device.gpu, device.android and f"Android {device.android}", device.abi)
    return [fact for fact in (*facts, "emulator" if device.emulator else None) if fact]


def command(header: Header) -> str:
    return shlex.join(header.command)


def made(header: Header) -> str:
    return header.created[:19].replace("T", " ")


def runs(summary: Summary) -> Table:
    columns: list[Column[Header]] = [
        Column("created", made),
        Column("label", lambda header: header.plan.label),
        Column("droidbench", lambda header: header.droidbench),
        figures("seed", lambda header: None if header.plan.kind in ("import", "timing") else header.plan.seed, str),
        Column("host", lambda header: header.host),
        Column("environment", lambda header: options_text(header.plan.env)),
    ]
    return table("Runs" if len(summary.headers) > 1 else "Run", summary.headers, columns)


def devices(summary: Summary) -> Table:
    columns: list[Column[DeviceFacts]] = [
        Column("device", device_name),
        Column("id", lambda device: device.id),
        Column("hardware", lambda device: ", ".join(device_facts(device))),
        figures("API", lambda device: device.api_level, str),
        figures("battery %", lambda device: device.battery.level, str),
        figures("thermal status", lambda device: device.thermal_status, str),
        Column("build", lambda device: device.fingerprint),
    ]
    return table("Devices, as the run found them", summary.devices, columns)


def settings(summary: Summary) -> Table:
    """What the labels leave out."""

    def seen(text: Column[Result]) -> tuple[str, str]:
        return text.title, words.listed(
            [str(cell) for cell in dict.fromkeys(map(text.cell, summary.results)) if cell], 8
        )

    known: list[Column[Result]] = [
        Column("runtime", lambda r: " ".join(filter(None, (r.configuration.runtime, r.runtime_version)))),
        Column("program", lambda r: r.configuration.program),
        Column("ABI", lambda r: r.configuration.abi),
        Column("input shapes", lambda r: labels.shapes_text(r.configuration.input_shapes)),
        Column("power mode", lambda r: r.configuration.power_mode),
        Column("precision", lambda r: r.configuration.precision),
        Column("options", lambda r: options_text(r.configuration.options)),
        Column("warm-up rounds", lambda r: None if r.warmup is None else str(r.warmup)),
        Column("measured rounds", lambda r: None if r.repeats is None else str(r.repeats)),
    ]
    columns: list[Column[tuple[str, str]]] = [
        Column("setting", lambda row: row[0]),
        Column("value", lambda row: row[1]),
    ]
    return table("Settings and versions", [row for row in map(seen, known) if row[1]], columns)


def files(summary: Summary) -> Table:
    roles: defaultdict[str, dict[Artifact, None]] = defaultdict(dict)
    for result in summary.results:
        for artifact in result.case.artifacts:
            roles[artifact.role][artifact] = None
    columns: list[Column[Artifact]] = [
        Column("role", lambda each: each.role),
        Column("file", lambda each: each.name),
        Column("version", lambda each: each.version),
        figures("bytes", lambda each: each.size, "{:,}".format),
        Column("SHA-256", lambda each: each.sha256),
    ]
    return table("Files", [artifact for same in roles.values() for artifact in same], columns)


def tables(summary: Summary) -> list[Table]:
    return [each for each in (runs(summary), settings(summary), devices(summary), files(summary)) if each.rows]
