# shellcheck shell=bash
# Hold the phone's lock for as long as the host's heartbeat lasts, then put back whatever was changed.
# Arguments: ROOT SILENCE_S HOLDER
root=$1 silence=$2 holder=$3 undo=

tidy() {
    # `undo` is written before any setting is changed. One that a dead holder left is carried out here too.
    if [ -e "$root/undo" ]; then
        if sh "$root/undo" </dev/null >/dev/null 2>&1; then rm -f "$root/undo"; fi
    elif [ -n "$undo" ]; then # someone has emptied /data/local/tmp
        sh -c "$undo" </dev/null >/dev/null 2>&1 || echo "@@unrestored"
    fi
    end_strays "$root/scratch"
    rm -rf "$root/scratch" "$root/incoming"
}

# Settings are changed by this shell alone, so that no change can land after its undoing. Arguments: COMMAND UNDO
change() {
    # The newest change is undone first, and one that fails does not hold up the others.
    # shellcheck disable=SC2016  # for the shell that runs the file
    if ! { printf '( %s ) || failed=1\n' "$2" && { cat "$root/undo" 2>/dev/null || echo 'exit $failed'; }; } \
        >"$root/undo.new" || ! { fsync "$root/undo.new" 2>/dev/null; mv -f "$root/undo.new" "$root/undo"; }; then
        echo "@@unsaved"
        return
    fi
    undo=$(cat "$root/undo")
    sh -c "$1" </dev/null
    echo "@@status $?"
}

# The lock's file is never deleted: a second holder could then lock a new one.
mkdir -p "$root" && : >>"$root/lock" || exit 1
exec 4<"$root/lock"
# mksh hides a descriptor from a command unless it is redirected there.
if ! flock -n 0 <&4; then
    echo "@@busy"
    cat "$root/lock"
    exit 0
fi
trap '' HUP PIPE
printf '%s\n' "$holder" >"$root/lock" 2>/dev/null
tidy
echo "@@held"
while read -r -t "$silence" line && [ "$line" != release ]; do
    [ -z "$line" ] || { eval "change $line" 2>&1; echo "@@done"; }
done
tidy
[ ! -e "$root/undo" ] || echo "@@unrestored"
