"""droidbench devices"""

from droidbench.cli.console import AdbServers, Devices, Json, new_app, print_json, say

app = new_app()


@app.command()
def devices(device: Devices = None, adb_server: AdbServers = None, as_json: Json = False) -> None:
    """List the phones, with their hardware and state. What a phone will not tell is left out, or null in JSON.

    \b
    Example:
      droidbench devices --adb-server localhost:5038
    """
    from droidbench.prepare.attached import describe_attached
    from droidbench.progress import Reporter
    from droidbench.report.terminal.device_text import describe

    class Plain(Reporter):  # progress bars would double the command's time
        def say(self, text: str) -> None:
            say(text)

    found = describe_attached(device or (), adb_server or (), Plain())
    if as_json:
        print_json({"devices": found})
    elif found:
        print("\n\n".join(map(describe, found)))
    if not found:
        say("No phone is attached. Plug one in with USB debugging on, or use this computer with -d local.")
