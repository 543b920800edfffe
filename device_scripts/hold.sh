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
while read -r -t "$silence" word && [ "$word" != release ]; do
    [ "$word" != remember ] || undo=$(cat "$root/undo" 2>/dev/null)
done
tidy
[ ! -e "$root/undo" ] || echo "@@unrestored"
