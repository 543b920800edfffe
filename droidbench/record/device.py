"""What a device is, and what state it was in. A reading that the device denies is None."""

from droidbench.record.base import Frozen

# Android's names, by number.
THERMAL_STATUSES = dict(enumerate(("none", "light", "moderate", "severe", "critical", "emergency", "shutdown")))


class Cluster(Frozen, frozen=True, kw_only=True):
    """Cores that share a clock."""

    cpus: tuple[int, ...]
    core: str | None = None  # such as "Cortex-A76"
    min_khz: int | None = None
    max_khz: int | None = None
    capacity: int | None = None


class Battery(Frozen, frozen=True, kw_only=True):
    level: int | None = None  # percent
    temperature_c: float | None = None
    voltage_mv: int | None = None
    current_ma: float | None = None  # a magnitude: vendors disagree on the sign
    charging: bool | None = None
    plugged: bool | None = None


class DeviceFacts(Frozen, frozen=True, kw_only=True):
    id: str  # the serial; with several adb servers, SERIAL@HOST:PORT; "local" for this computer
    state: str = "device"  # adb's word: device, unauthorized, offline, no permissions, ...
    hint: str | None = None  # the cure, where the state is not "device"
    serial: str | None = None
    server: str | None = None
    hardware_serial: str | None = None
    fingerprint: str | None = None
    brand: str | None = None
    phone_model: str | None = None
    codename: str | None = None
    android: str | None = None
    api_level: int | None = None
    abi: str | None = None
    abis: tuple[str, ...] = ()
    soc: str | None = None
    gpu: str | None = None
    opencl_library: str | None = None
    clusters: tuple[Cluster, ...] = ()  # slowest first
    cpu_fp16: bool | None = None
    memory_mb: int | None = None
    battery: Battery = Battery()
    temperature_c: float | None = None
    thermal_status: int | None = None
    emulator: bool = False
    root: bool | None = None  # whether the shell itself is root
    cpuset: str | None = None
    cpuset_cpus: tuple[int, ...] | None = None  # the cores that it allows
    online_cpus: tuple[int, ...] | None = None
    arm32_cpus: tuple[int, ...] | None = None  # where only some cores run 32-bit code
    arm32_translated: bool = False  # the phone runs 32-bit code through a translator
    page_size: int | None = None  # bytes
    missing_tools: tuple[str, ...] = ()  # of the shell's commands that droidbench uses
    screen_on: bool | None = None


class Conditions(Frozen, frozen=True, kw_only=True):
    """A device's state at one moment."""

    at_s: float | None = None  # since the launch's process started
    temperature_c: float | None = None  # the hottest CPU or GPU sensor; failing that, skin or battery
    thermal_status: int | None = None  # Android's: 0 none, 1 light, ... 6 shutdown
    clocks_khz: tuple[int | None, ...] = ()  # per cluster, in the order of DeviceFacts.clusters
    caps_khz: tuple[int | None, ...] = ()  # the highest clock now allowed, likewise
    battery: Battery = Battery()
    screen_on: bool | None = None
    cpu_busy: float | None = None  # in a launch's `after`: the share of all cores that others used during it
    major_faults: int | None = None  # likewise: of its processes
    swapped_in_mb: float | None = None  # likewise: by the whole device
    swapped_out_mb: float | None = None
    unanswered: tuple[str, ...] = ()  # Android's services that hung when asked
