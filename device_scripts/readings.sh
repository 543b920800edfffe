# shellcheck shell=bash
# Functions that the other scripts begin with. All of them run in Android's mksh, and in bash for `local`.
# mksh's arithmetic has 32 bits, so readings are only printed here: the host does the sums.

# Print PATH=VALUE for each of the files that may be read, without starting a process, and in one write.
read_files() {
    local file value lines=@@files
    for file in "$@" /proc/stat /proc/$$/stat; do
        value=
        read -r value <"$file"
        [ -z "$value" ] || lines+=$'\n'"$file=$value"
    done 2>/dev/null
    echo "$lines"
}

# The state of heat, clocks, battery and screen. The arguments are the files worth reading on this device.
conditions() {
    read_files "$@"
    [ -d /system/bin ] || return 0
    echo "@@thermal"
    dumpsys thermalservice
    echo "@@battery"
    dumpsys battery
    echo "@@power"
    dumpsys power | grep mWakefulness=
    case "$*" in *current_now*) ;; *) echo "@@current" && cmd battery get -f current_now ;; esac
}
