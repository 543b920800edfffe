# shellcheck shell=bash
# Bound the clusters' clocks, as root. Arguments: CHECK (FOLDER FLOOR MIN MAX)...
# With CHECK `exact`, it fails unless each reads back. The files show the limits in force, which may be another's.
check=$1 status=0
shift
while [ $# -gt 0 ]; do
    # The minimum may never exceed the maximum, so it is first dropped to the floor.
    echo "$2" >"$1/scaling_min_freq"
    echo "$4" >"$1/scaling_max_freq" || status=1
    echo "$3" >"$1/scaling_min_freq"
    if [ "$check" = exact ]; then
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
    fi
    shift 4
done
exit $status
