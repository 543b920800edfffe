#!/bin/sh
# MNN's benchmark.out. Faults: no_gpu (it goes on, on the CPU), not_resized (it runs nothing, and prints times).
# As in a default Android build, the library's messages go to logcat alone: see logcat.sh.
echo "$*" >>"${SCRIPTED_CALLS:-/dev/null}"
if [ $# -lt 2 ]; then
    echo "Usage: $0 models_folder [loop_count] [warmup] [forwardtype] [numberThread] [precision]"
    exit 1
fi
log() { echo "$$ $1" >>"${SCRIPTED_LOGCAT:-/dev/null}"; }
threads=${5:-4}
case ${4:-0} in
3) name=OpenCL ms=2 ;;
7) name=Vulkan ms=2 ;;
*) name=CPU ms=$((12 / threads)) ;;
esac
echo "MNN benchmark"
echo "Forward type: $name thread=$threads precision=${6:-2} sparsity=0 sparseBlockOC=1 testQuantizedModel=0"
echo "--------> Benchmarking... loop = $2, warmup = ${3:-10}"
if [ ! -d "$1" ]; then
    echo "open $1 failed: Not a directory"
    exit 0
fi
[ "$name" = CPU ] || [ "${SCRIPTED_FAULT:-}" != no_gpu ] || log "Can't Find type=$4 backend, use 0 instead"
[ "${SCRIPTED_FAULT:-}" != not_resized ] || log "Can't run session because not resized"
for model in "$1"/*; do
    printf '[ - ] %-24s    max = %8s ms  min = %8s ms  avg = %8s ms\n' \
        "${model##*/}" "$ms.300" "$((ms - 1)).900" "$ms.000"
done
