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

# Add the pages that the device has swapped so far to the files' lines.
read_swap() {
    local name count
    while read -r name count; do
        case $name in
        pswpin) echo "$name=$count" ;;
        pswpout) echo "$name=$count" && break ;;
        esac
    done 2>/dev/null </proc/vmstat
}

# Print what Android's services say. One that hangs costs its reading alone. Arguments: PATIENCE_S NAME...
ask_services() {
    local name limit="timeout -s KILL $1"
    shift
    for name in "$@"; do
        echo "@@$name"
        case $name in
        current) $limit cmd battery get -f current_now ;;
        thermal) $limit dumpsys thermalservice ;;
        battery) $limit dumpsys battery ;;
        power) (set -o pipefail && $limit dumpsys power | { grep Wakefulness || :; }) ;;
        gles) (set -o pipefail && $limit dumpsys SurfaceFlinger | { grep GLES: || :; }) ;;
        esac
        case $? in 124 | 137) echo "(no answer)" ;; esac
    done 2>/dev/null
}
