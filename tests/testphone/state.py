"""The files of one phone: its properties, dumps and /sys."""

from pathlib import Path

from tests.testphone.cache import X86_64, put
from tests.testphone.characters import A53, SKIN, THERMAL

REAL_CORES = 2
DUMPSYS = {
    "battery": "Current Battery Service state:\n  AC powered: false\n  USB powered: true\n"
    "  Wireless powered: false\n  status: 2\n  health: 2\n  present: true\n  level: 81\n"
    "  scale: 100\n  voltage: 4150\n  temperature: 297\n  technology: Li-ion",
    "thermalservice": THERMAL.format(0, SKIN),
    "power": "POWER MANAGER (dumpsys power)\n\nPower Manager State:\n  mWakefulness=Awake\n"
    "  mIsPowered=true\n  mStayOn=false\n\nDisplay Power: state=ON",
    "SurfaceFlinger": "GLES: Qualcomm, Adreno (TM) 740, OpenGL ES 3.2 V@0676.0",
}


def cpuinfo(abi, character):
    if character.cpuinfo is not None:
        return character.cpuinfo
    if abi == X86_64 and character.cores == REAL_CORES:  # runtimes parse this to choose kernels, so it has to be true
        return "\n\n".join(Path("/proc/cpuinfo").read_text().split("\n\n")[:REAL_CORES]) + "\n"
    kinds = [kind for count, _, _, kind in character.clusters for _ in range(count)]
    newer = "" if A53 in kinds else " atomics fphp asimdhp cpuid asimdrdm lrcpc dcpop asimddp"
    return "\n".join(
        f"processor\t: {cpu}\nBogoMIPS\t: 38.40\nFeatures\t: fp asimd aes pmull sha1 sha2 crc32{newer}\n"
        f"CPU implementer\t: {implementer}\nCPU architecture: 8\nCPU variant\t: 0x1\n"
        f"CPU part\t: {part}\nCPU revision\t: 0\n"
        for cpu, (implementer, part) in enumerate(kinds)
    )


def write_fake(fake, index, abi, character):
    """What the stand-in commands in bin/ answer from."""
    props = {
        "ro.board.platform": "testchip",
        "ro.build.fingerprint": "test/testphone/testphone:14/TEST/1:user/test-keys",
        "ro.build.type": "user",
        "ro.build.version.release": 14,
        "ro.build.version.sdk": 34,
        "ro.hardware": "testchip",
        "ro.product.brand": "test",
        "ro.product.cpu.abi": abi,
        "ro.product.cpu.abilist": abi,
        "ro.product.device": "testphone",
        "ro.product.manufacturer": "Test",
        "ro.product.model": "Test Phone",
        "ro.product.name": "testphone",
        "ro.serialno": f"TESTPHONE{index:03}",
        "ro.soc.manufacturer": "Test",
        "ro.soc.model": "TP100",
        "sys.boot_completed": 1,
    }
    files = {
        "props": "\n".join(f"[{key}]: [{value}]" for key, value in (props | character.props).items()),
        "cpuinfo": cpuinfo(abi, character),
        "fixed_performance_mode": "false",
        "page_size": 4096,
        "settings/stay_on_while_plugged_in": 0,
        "settings/screen_off_timeout": 30000,
        **{f"dumpsys.{service}": text for service, text in (DUMPSYS | character.dumpsys).items()},
    }
    for name, text in (files | character.fake).items():
        put(fake / name, text)
    (fake / "vendor/lib64").mkdir(parents=True, exist_ok=True)


def write_path(fake, root, missing):
    """The phone's PATH. The root is shared, so a phone that lacks commands gets a folder of links to the rest."""
    if not missing:
        return "/system/bin"
    (fake / "bin").mkdir()
    for name in {tool.name for tool in (root / "system/bin").iterdir()} - set(missing):
        (fake / "bin" / name).symlink_to(f"/system/bin/{name}")
    return "/fake/bin"


def _write_cluster(cpus, position, members, peak, capacity):
    steps = (300000, peak // 2, peak)
    policy = {
        "affected_cpus": " ".join(map(str, members)),
        "related_cpus": " ".join(map(str, members)),
        "cpuinfo_min_freq": steps[0],
        "cpuinfo_max_freq": peak,
        "scaling_min_freq": steps[0],
        "scaling_max_freq": peak,
        "scaling_cur_freq": peak,
        "scaling_available_frequencies": "".join(f"{step} " for step in steps),
        "scaling_available_governors": "userspace powersave performance schedutil ",
        "scaling_governor": "schedutil",
        "scaling_setspeed": "<unsupported>",
        "stats/time_in_state": "\n".join(f"{step} 100" for step in steps),
    }
    for name, value in policy.items():
        put(cpus / f"cpufreq/policy{members[0]}" / name, value)
    for cpu in members:
        core = {
            "online": 1,
            "cpu_capacity": capacity,
            "topology/core_id": cpu - members[0],
            "topology/physical_package_id": position,
            "topology/core_siblings_list": ",".join(map(str, members)),
            "topology/thread_siblings_list": cpu,
        }
        for name, value in core.items():
            put(cpus / f"cpu{cpu}" / name, value)
        (cpus / f"cpu{cpu}/cpufreq").symlink_to(f"../cpufreq/policy{members[0]}")


def write_sys(folder, as_root, character):
    cpus, first = folder / "devices/system/cpu", 0
    for name in ("online", "possible", "present"):
        put(cpus / name, f"0-{character.cores - 1}")
    put(cpus / "kernel_max", 31)
    if not character.is_recorded:
        for position, (count, mhz, capacity, _) in enumerate(character.clusters):
            _write_cluster(cpus, position, range(first, first := first + count), mhz * 1000, capacity)
        for zone, (kind, millidegrees) in enumerate([("cpu-0-0", 36200), ("cpu-1-0", 38400), ("denied", 30000)]):
            put(folder / f"class/thermal/thermal_zone{zone}/type", kind)
            put(folder / f"class/thermal/thermal_zone{zone}/temp", millidegrees)
        put(folder / "class/power_supply/battery/current_now", -412000)
        put(folder / "class/power_supply/battery/voltage_now", 4150000)
    for path, value in character.sys.items():
        put(folder / path.removeprefix("/sys/"), value)
    if not as_root:  # binds the phone's shell only: COMMAND is root in its namespace and can still edit
        for path in [folder, *folder.rglob("*")]:
            path.chmod(0o555 if path.is_dir() else 0o444)
        for kind in folder.glob("class/thermal/*/type"):
            if kind.read_text() == "denied\n" and kind.with_name("temp").exists():
                kind.with_name("temp").chmod(0)
