# shellcheck shell=bash
# What a device is. Whatever it denies is simply absent.
exec 2>/dev/null </dev/null

echo "@@props"
getprop
echo "@@cpuinfo"
cat /proc/cpuinfo
echo "@@identity"
id -u
echo "@@gles"
dumpsys SurfaceFlinger | grep GLES:
echo "@@opencl"
for folder in /vendor /system/vendor /odm /system; do
    for library in "$folder"/lib{64,}/{libOpenCL.so,libOpenCL-pixel.so,egl/libGLES_mali.so,libPVROCL.so}; do
        [ ! -e "$library" ] || echo "$library"
    done
done

cpu=/sys/devices/system/cpu
conditions /proc/meminfo /proc/self/cpuset $cpu/present $cpu/cpu[0-9]*/cpu_capacity \
    $cpu/{cpu[0-9]*/cpufreq,cpufreq/policy*}/{related_cpus,cpuinfo_{min,max}_freq,scaling_{cur,max}_freq} \
    /sys/class/thermal/thermal_zone*/{type,temp} /sys/class/power_supply/battery/current_now
