#!/bin/sh
# Android's logcat, as `logcat -d -v tag --pid=N -s MNNJNI`. Each line of SCRIPTED_LOGCAT is a process id and a message.
for word; do
    case $word in --pid=*) wanted=${word#*=} ;; esac
done
echo "--------- beginning of main"
while read -r pid message; do
    [ "$pid" != "${wanted:-$pid}" ] || echo "I/MNNJNI  : $message"
done <"${SCRIPTED_LOGCAT:-/dev/null}"
