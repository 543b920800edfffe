"""droidbench clean"""

from typing import Annotated

import typer

from droidbench.cli.console import AdbServers, Devices, Json, new_app, print_json, reporter, say
from droidbench.text import printable

app = new_app()


@app.command()
def clean(
    device: Devices = None,
    adb_server: AdbServers = None,
    phones: Annotated[bool, typer.Option("--phones", help="The phones alone.")] = False,
    cache: Annotated[bool, typer.Option("--cache", help="The cache alone: downloads, builds and conversions.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say how much there is, and remove nothing.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,
    as_json: Json = False,
) -> None:
    """Remove what droidbench put on the attached phones and in its cache. Runs, and all other files, stay.

    \b
    Example:
      droidbench clean --phones
    """
    from droidbench.provision.cleanup import Cleaned, clean_cache
    from droidbench.session.cleanup import clean_phones

    both = not (phones or cache)
    freed = clean_phones(device or (), adb_server or (), dry_run, reporter(yes)) if phones or both else []
    cleaned = clean_cache(dry_run=dry_run) if cache or both else Cleaned()
    verb = "to remove" if dry_run else "removed"
    if as_json:
        paths = {"bytes": cleaned.bytes, "paths": list(map(str, cleaned.paths)), "busy": list(map(str, cleaned.busy))}
        print_json({"dry_run": dry_run, "devices": freed, "cache": paths})
    else:
        lines = [f"{each.id}: {each.bytes / 1e6:.1f} MB {verb}" for each in freed if not each.error]
        for line in lines + ([f"cache: {cleaned.bytes / 1e6:.1f} MB {verb}"] if cache or both else []):
            print(printable(line))
    for path in cleaned.busy:
        say(f"Left alone, since another process is making it: {path}")
    for error in (errors := [each.error for each in freed if each.error]):
        say(f"error: {error}")
    raise typer.Exit(1 if errors else 0)
