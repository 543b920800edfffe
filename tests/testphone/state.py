"""The files of one phone: its properties, dumps and /sys."""

from pathlib import Path

from tests.testphone.cache import X86_64, put

CORES = [  # each is a cluster of its own: (frequencies in kHz, capacity, Arm part number)
    ((300000, 1000000, 1800000), 380, "0xd05"),  # cpu0, little: Cortex-A55
    ((300000, 1400000, 2800000), 1024, "0xd0b"),  # cpu1, big: Cortex-A76
]
DUMPSYS = {
    "battery": "Current Battery Service state:\n  AC powered: false\n  USB powered: true\n"
    "  Wireless powered: false\n  status: 2\n  health: 2\n  present: true\n  level: 81\n"
    "  scale: 100\n  voltage: 4150\n  temperature: 297\n  technology: Li-ion",
    "thermalservice": "IsStatusOverride: false\nThermal Status: 0\nHAL Ready: true\nCurrent temperatures from HAL:\n"
    "\tTemperature{mValue=31.5, mType=3, mName=skin, mStatus=0}",
    "power": "POWER MANAGER (dumpsys power)\n\nPower Manager State:\n  mWakefulness=Awake\n"
    "  mIsPowered=true\n  mStayOn=false\n\nDisplay Power: state=ON",
    "SurfaceFlinger": "GLES: Qualcomm, Adreno (TM) 740, OpenGL ES 3.2 V@0676.0",
}


def cpuinfo(abi):
    if abi == X86_64:  # runtimes parse this to choose kernels, so it has to be true
        return "\n\n".join(Path("/proc/cpuinfo").read_text().split("\n\n")[: len(CORES)]) + "\n"
    return "\n".join(
        f"processor\t: {cpu}\nBogoMIPS\t: 38.40\n"
        "Features\t: fp asimd aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm lrcpc dcpop asimddp\n"
        "CPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x1\n"
        f"CPU part\t: {part}\nCPU revision\t: 0\n"
        for cpu, (_, _, part) in enumerate(CORES)
    )


def write_fake(fake, index, abi):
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
    put(fake / "props", "\n".join(f"[{key}]: [{value}]" for key, value in props.items()))
    put(fake / "cpuinfo", cpuinfo(abi))
    put(fake / "fixed_performance_mode", "false")
    for service, text in DUMPSYS.items():
        put(fake / f"dumpsys.{service}", text)
    (fake / "vendor/lib64").mkdir(parents=True)


def write_sys(folder, as_root):
    cpus = folder / "devices/system/cpu"
    for name in ("online", "possible", "present"):
        put(cpus / name, f"0-{len(CORES) - 1}")
    put(cpus / "kernel_max", 31)
    for cpu, (steps, capacity, _) in enumerate(CORES):
        policy = {
            "affected_cpus": cpu,
            "related_cpus": cpu,
            "cpuinfo_min_freq": steps[0],
            "cpuinfo_max_freq": steps[-1],
            "scaling_min_freq": steps[0],
            "scaling_max_freq": steps[-1],
            "scaling_cur_freq": steps[-1],
            "scaling_available_frequencies": "".join(f"{step} " for step in steps),
            "scaling_available_governors": "userspace powersave performance schedutil ",
            "scaling_governor": "schedutil",
            "scaling_setspeed": "<unsupported>",
            "stats/time_in_state": "\n".join(f"{step} 100" for step in steps),
        }
        for name, value in policy.items():
            put(cpus / f"cpufreq/policy{cpu}" / name, value)
        core = {
            "online": 1,
            "cpu_capacity": capacity,
            "topology/core_id": 0,
            "topology/physical_package_id": cpu,
            "topology/core_siblings_list": cpu,
            "topology/thread_siblings_list": cpu,
        }
        for name, value in core.items():
            put(cpus / f"cpu{cpu}" / name, value)
        (cpus / f"cpu{cpu}/cpufreq").symlink_to(f"../cpufreq/policy{cpu}")
    for zone, (kind, millidegrees) in enumerate([("cpu-0-0", 36200), ("cpu-1-0", 38400), ("denied", 30000)]):
        put(folder / f"class/thermal/thermal_zone{zone}/type", kind)
        put(folder / f"class/thermal/thermal_zone{zone}/temp", millidegrees)
    put(folder / "class/power_supply/battery/current_now", -412000)
    put(folder / "class/power_supply/battery/voltage_now", 4150000)
    if not as_root:  # binds the phone's shell only: COMMAND is root in its namespace and can still edit
        for path in [folder, *folder.rglob("*")]:
            path.chmod(0o555 if path.is_dir() else 0o444)
        (folder / "class/thermal/thermal_zone2/temp").chmod(0)
