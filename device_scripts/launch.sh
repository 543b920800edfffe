# shellcheck shell=bash
# Run one program, with the conditions before and after it. Lines that start with MARK divide the output.
# Arguments: MARK DEADLINE_S SILENCE_S SCRATCH KERNEL_CACHE CORES FILES BEFORE AFTER COMMAND...
# CORES is the mask that the program will be bound to. BEFORE and AFTER are the arguments of `ask_services`.
mark=$1 deadline=$2 silence=$3 scratch=$4 kernel_cache=$5 cores=$6 files=$7 before=$8 after=$9 dog=
shift 9

is_filled() {
    local entry
    for entry in "$1"/* "$1"/.[!.]*; do
        [ ! -e "$entry" ] || return 0
    done
    return 1
}

# A program's own daemon can hold the connection open, so the end is said on both streams.
finish() {
    echo "$mark $1"
    echo "$mark over" >&2
    kill -KILL 0
}

# `timeout` would outlive a disconnect. This ends the whole process group after $1 seconds, when the host hangs up,
# and when the host's heartbeat stops, which is all that a dropped Wi-Fi link shows.
watchdog() {
    trap '' PIPE HUP
    SECONDS=0
    # mksh complains when `guard` interrupts a read, which would pass for the program's own output.
    while left=$(($1 + 1 - SECONDS)) && [ $left -gt 0 ] &&
        read -r -t $((left < silence ? left : silence)) _ 2>/dev/null; do
        :
    done
    if [ $SECONDS -ge "$1" ]; then finish timeout; else finish abandoned; fi
}

# Start a watchdog in place of the last one.
guard() {
    watchdog "$1" <&3 &
    [ -z "$dog" ] || kill "$dog"
    dog=$!
}

# A mask that is partly usable is narrowed without a word, so it is read back.
accepts_cores() {
    case $(taskset -p "$cores" "$BASHPID" 2>&1) in *"new affinity mask: $cores") return 0 ;; esac
    return 1
}

# Phones park their fastest cores when idle, and refuse to bind to them until a load has woken them.
wake_cores() {
    local spinners='' tries=20 bits=$((0x$cores))
    accepts_cores && return
    guard "$silence"
    while [ $bits -gt 0 ]; do
        [ $((bits & 1)) = 0 ] || { while :; do :; done & spinners+=" $!"; }
        bits=$((bits >> 1))
    done
    until accepts_cores || [ $((tries -= 1)) = 0 ]; do sleep 0.1; done
    # shellcheck disable=SC2086  # a list of processes
    kill $spinners
    [ $tries != 0 ]
}

exec 3<&0 </dev/null
# adbd's children are all but exempt from the OOM killer, so a model that is too large would end the phone's apps.
echo 1000 2>/dev/null >/proc/self/oom_score_adj

if is_filled "$scratch"; then rm -rf "$scratch"; fi
for folder in "$scratch" ${kernel_cache:+"$kernel_cache"}; do
    [ -d "$folder" ] || mkdir -p "$folder"
done
if [ -n "$kernel_cache" ] && is_filled "$kernel_cache"; then echo "$mark warm"; fi

# The deadline is the program's alone: the readings lie outside it.
# shellcheck disable=SC2086  # FILES is a list of paths under /sys, and BEFORE and AFTER are lists of words
{
    echo "$mark before"
    ask_services $before
    read_files $files
    read_swap
    [ -z "$cores" ] || wake_cores || finish refused
    guard "$deadline"
    echo "$mark start"
    cd "$scratch" && "$@" 3<&-
    echo "$mark exit $?"
    guard "$silence"
    read_files $files
    read_swap
    ask_services $after
    finish end
}
