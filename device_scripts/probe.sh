# shellcheck shell=bash
# What a device is. Whatever it denies is simply absent. Arguments: PATIENCE_S
exec 2>/dev/null </dev/null

echo "@@props"
getprop
echo "@@cpuinfo"
cat /proc/cpuinfo
echo "@@identity"
id -u
echo "@@pages"
getconf PAGESIZE
echo "@@missing"
for tool in flock sha256sum stat taskset timeout; do
    command -v $tool >/dev/null || echo $tool
done
echo "@@opencl"
for folder in /vendor /system/vendor /odm /system; do
    for library in "$folder"/lib{64,}/{libOpenCL.so,libOpenCL-pixel.so,egl/libGLES_mali.so,libPVROCL.so}; do
        [ ! -e "$library" ] || echo "$library"
    done
done
echo "@@translator"
for translator in /system{,_ext}/bin/tango_translator; do
    [ ! -e "$translator" ] || echo "$translator"
done

cpu=/sys/devices/system/cpu
read -r cpuset </proc/self/cpuset
read_files /proc/meminfo /proc/self/cpuset "/dev/cpuset${cpuset%/}/cpus" $cpu/{present,online,aarch32_el0} \
    $cpu/cpu[0-9]*/cpu_capacity \
    $cpu/{cpu[0-9]*/cpufreq,cpufreq/policy*}/{related_cpus,cpuinfo_{min,max}_freq,scaling_{cur,max}_freq} \
    /sys/class/thermal/thermal_zone*/{type,temp} /sys/class/power_supply/battery/current_now
[ ! -d /system/bin ] || ask_services "$1" gles thermal battery power current
