# shellcheck shell=bash
# A program's daemon has left its launch's process group, but not its folder. Arguments: SCRATCH
end_strays() {
    # shellcheck disable=SC2012  # one process for all links, whose names are plain
    ls -l /proc/[0-9]*/cwd 2>/dev/null | sed -n "s|.* /proc/\([0-9]*\)/cwd -> $1.*|\1|p" |
        while read -r stray; do kill -KILL "$stray" 2>/dev/null; done
}
