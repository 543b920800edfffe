# shellcheck shell=bash
# Bound the clusters' clocks, as root, and fail unless each reads back. Arguments: (FOLDER FLOOR MIN MAX)...
status=0
while [ $# -gt 0 ]; do
    # The minimum may never exceed the maximum, so it is first dropped to the floor.
    echo "$2" >"$1/scaling_min_freq"
    echo "$4" >"$1/scaling_max_freq"
    echo "$3" >"$1/scaling_min_freq"
    for _ in 1 2 3 4 5; do  # newer kernels apply a limit a moment later
        read -r low <"$1/scaling_min_freq"
        read -r high <"$1/scaling_max_freq"
        [ "$low $high" != "$3 $4" ] || break
        sleep 0.1
    done
    if [ "$low $high" != "$3 $4" ]; then
        echo "$1 reads $low to $high kHz, not $3 to $4"
        status=1
    fi
    shift 4
done
exit $status
