# shellcheck shell=bash
# Print each path that does not exist, and each library that is in none of the loader's folders.
# Arguments: LIB (lib or lib64) MORE_FOLDERS NAME...
lib=$1 more=$2
shift 2

is_present() {
    local folder
    case $1 in /*) [ -e "$1" ] && return ;; esac
    # /apex cannot always be listed, so the modules that hold public libraries are named.
    for folder in $more /{system,system_ext,product,vendor,system/vendor,odm}/"$lib"{,/egl,/hw} \
        /apex/{com.android.runtime,com.android.neuralnetworks,com.android.i18n,*}/"$lib"{,/bionic} \
        /{,usr/}{"$lib",lib/*-linux-*}; do
        [ ! -e "$folder/$1" ] || return 0
    done
    return 1
}

for name in "$@"; do
    is_present "$name" || echo "$name"
done
