# shellcheck shell=bash
# Run one program, with the conditions before and after it. Lines that start with MARK divide the output.
# Arguments: MARK DEADLINE_S SILENCE_S SCRATCH KERNEL_CACHE FILES BEFORE COMMAND...
# BEFORE is `conditions`, or `read_files` if Android's services were asked a moment ago.
mark=$1 deadline=$2 silence=$3 scratch=$4 kernel_cache=$5 files=$6 before=$7
shift 7

is_filled() {
    local entry
    for entry in "$1"/* "$1"/.[!.]*; do
        [ ! -e "$entry" ] || return 0
    done
    return 1
}

# `timeout` would outlive a disconnect. This ends the whole process group at the deadline, when the host hangs up,
# and when the host's heartbeat stops, which is all that a dropped Wi-Fi link shows.
watchdog() {
    SECONDS=0
    while left=$((deadline + 1 - SECONDS)) && [ $left -gt 0 ] && read -r -t $((left < silence ? left : silence)) _; do
        :
    done
    if [ $SECONDS -ge "$deadline" ]; then echo "$mark timeout"; else echo "$mark abandoned"; fi
    kill -KILL 0
}

exec 3<&0 </dev/null
(trap '' PIPE HUP && watchdog <&3) &

if is_filled "$scratch"; then rm -rf "$scratch"; fi
for folder in "$scratch" ${kernel_cache:+"$kernel_cache"}; do
    [ -d "$folder" ] || mkdir -p "$folder"
done
if [ -n "$kernel_cache" ] && is_filled "$kernel_cache"; then echo "$mark warm"; fi

# shellcheck disable=SC2086  # FILES is a list of paths under /sys
{
    echo "$mark before"
    $before $files 2>/dev/null
    echo "$mark start"
    cd "$scratch" && "$@" 3<&-
    echo "$mark exit $?"
    conditions $files 2>/dev/null
    echo "$mark end"
}
kill -KILL 0
