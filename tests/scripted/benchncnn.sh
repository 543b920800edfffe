#!/bin/sh
# ncnn's benchncnn. Faults: old (it ignores param=), unknown_layer (it prints zeros), no_blob
# (it feeds no input, and prints tiny times). It always exits with 0.
# On Vulkan it takes 2 ms. Faults: no_vulkan (a build without it, which uses the CPU), software (the device is a CPU).
echo "$*" >>"${SCRIPTED_CALLS:-/dev/null}"
exec >&2
threads=${2:-4} param='' shape=''
gpu=''
[ "${4:--1}" = -1 ] || [ "${SCRIPTED_FAULT:-}" = no_vulkan ] || gpu='Made-up (TM) 100'
[ "${SCRIPTED_FAULT:-}" != software ] || gpu='llvmpipe (LLVM 15.0.6, 256 bits)'
[ -z "$gpu" ] || echo "[0 $gpu]  queueC=0[1]  queueG=0[1]  queueT=0[1]"
printf 'loop_count = %d\nnum_threads = %d\npowersave = %d\n' "${1:-4}" "$threads" "${3:-2}"
printf 'gpu_device = %d\ncooling_down = %d\n' "${4:--1}" "${5:-1}"
for word; do
    case $word in
    param=*) param=${word#*=} ;;
    shape=\[*\]) shape=${word#*=} ;;
    esac
done
row() { printf '%20s  min = %7s  max = %7s  avg = %7s\n' "$@"; }
ms=$((12 / threads))
[ -z "$gpu" ] || ms=2
if [ -z "$param" ] || [ "${SCRIPTED_FAULT:-}" = old ]; then
    row first_builtin 1.00 3.00 2.00
    row second_builtin 4.00 6.00 5.00
elif [ -z "$shape" ]; then
    echo "input tensor shape empty!"
elif [ ! -f "$param" ]; then
    echo "fopen $param failed"
    row "$param" 0.00 0.00 0.00
elif [ "${SCRIPTED_FAULT:-}" = unknown_layer ]; then
    echo "layer Mystery not exists or registered"
    row "$param" 0.00 0.00 0.00
elif [ "${SCRIPTED_FAULT:-}" = no_blob ]; then
    echo "find_blob_index_by_name data failed"
    row "$param" 0.01 0.03 0.02
else
    row "$param" "$((ms - 1)).90" "$ms.30" "$ms.00"
fi
