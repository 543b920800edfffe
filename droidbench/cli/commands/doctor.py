"""droidbench doctor"""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from droidbench.cli.console import AdbServers, Devices, Json, Yes, new_app, print_json, reporter, say
from droidbench.errors import UsageError
from droidbench.paths import typed_path
from droidbench.text import printable

app = new_app()


@app.command()
def doctor(
    device: Devices = None,
    adb_server: AdbServers = None,
    self_test: Annotated[
        bool, typer.Option("--self-test", help="Also run a tiny model through every runtime and backend.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option("--bundle", "--out", parser=typed_path, metavar="FILE", help="Write the self-test's file here."),
    ] = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Check adb, the phones, compilers, the converter and the cache, and give a cure for each fault.

    \b
    Example:
      droidbench doctor --self-test --bundle phone.json
    """
    from droidbench.session.doctor import checks as checking

    if out and (not self_test or out.exists() or not out.parent.is_dir()):
        raise UsageError(f"Cannot write the self-test's file to {out}.", "Add --self-test, and name a new file.")
    progress, servers = reporter(yes), adb_server or ()
    found, missing = checking.find_devices(device or (), servers, progress)
    has_server = any(device.is_phone for device in found)
    checks = [*checking.check_host(has_server, needs_adb=device != ["local"]), *missing]
    checks += [check for device in found for check in checking.check_device(device, progress)]
    file = None
    if self_test:
        from droidbench.session.doctor import bundle
        from droidbench.session.doctor import self_test as testing

        tested, evidence = testing.test_all(found, servers, progress)
        checks += tested
        file = out or Path(f"droidbench-self-test-{datetime.now():%Y%m%d-%H%M%S}.json")
        bundle.write(file, checks, found, evidence, checking.names_met(device or (), servers, progress))
    if as_json:
        print_json({"checks": checks, "file": file and str(file)})
    else:
        for check in checks:
            name = f"{check.device_id}: {check.name}" if check.device_id else check.name
            print(
                printable(f"{check.status:<8}{name}: {check.message}" + (f"\n{'':8}{check.hint}" if check.hint else ""))
            )
    if file:
        say(f"To report a bug, attach {file}. It holds no serial number or personal path.")
    raise typer.Exit(1 if any(check.status == "failed" for check in checks) else 0)
