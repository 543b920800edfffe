"""What --dry-run prints."""

import typer
from msgspec.structs import replace

from droidbench.analysis.advice import fitted
from droidbench.cli.console import print_json, say
from droidbench.prepare.ready import Ready
from droidbench.session.dry_run import planned_launches
from droidbench.text import count_of, printable


def print_launches(ready: Ready, as_json: bool) -> None:
    launches, cases = list(planned_launches(ready)), [each.case for each in ready.cases]
    skipped = [{"result_id": case.id, "reason": case.skipped} for case in cases if case.skipped]
    cases = [replace(case, failure=case.failure and fitted(case.failure, case, ready.header)) for case in cases]
    failed = [{"result_id": case.id, "failure": case.failure} for case in cases if case.failure]
    if as_json:
        print_json({"launches": launches, "skipped": skipped, "failed": failed})
    else:
        for each in launches:
            what = f"block {each.block + 1}" if each.purpose == "timed" else each.purpose
            print(printable(f"# {each.device_id}, {what}: {each.result_id}\n{each.command}"))
        for case in cases:
            if case.failure:
                say(f"{case.id} would fail: {case.failure.message} {case.failure.hint}")
            elif case.skipped:
                say(f"{case.id} is skipped: {case.skipped}")
        plan = ready.header.plan
        more = ", and more if those leave doubt" * bool(launches and (plan.until_decided or plan.target_ci))
        say(f"{count_of(len(launches), 'launch')}{more}. None was run, and nothing was pushed.")
    raise typer.Exit(1 if failed else 0)
