# shellcheck shell=bash
# Functions that the other scripts begin with. All of them run in Android's mksh, and in bash for `local`.
# mksh's arithmetic has 32 bits, so readings are only printed here: the host does the sums.

# Print PATH=VALUE for each file that may be read, without starting a process.
show() {
    local file value
    for file in "$@"; do
        value=
        { read -r value <"$file"; } 2>/dev/null
        [ -z "$value" ] || echo "$file=$value"
    done
}

# The state of heat, clocks, battery and screen. The arguments are the files worth reading on this device.
conditions() {
    echo "@@files"
    show "$@" /proc/stat /proc/$$/stat
    [ -d /system/bin ] || return 0
    echo "@@thermal"
    dumpsys thermalservice
    echo "@@battery"
    dumpsys battery
    echo "@@power"
    dumpsys power | grep mWakefulness=
    echo "@@current"
    case "$*" in *current_now*) ;; *) cmd battery get -f current_now ;; esac
}
