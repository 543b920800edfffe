#!/bin/sh
# onnxruntime_perf_test. Faults: no_file (it cannot open its result file).
echo "$*" >>"${SCRIPTED_CALLS:-/dev/null}"
mode=duration runs=1000 threads=1 generate='' statistics=''
while getopts m:r:x:e:i:o:Is flag; do
    case $flag in
    m) mode=$OPTARG ;;
    r) runs=$OPTARG mode=times ;;
    x) threads=$OPTARG ;;
    I) generate=yes ;;
    s) statistics=yes ;;
    e | i | o) ;;
    *) echo "perf_test [options...] model_path [result_file]" && exit 255 ;;
    esac
done
shift $((OPTIND - 1))
[ -f "${1:-}" ] || { echo "[ONNXRuntimeError] : 3 : NO_SUCHFILE : Load model from ${1:-} failed" >&2 && exit 255; }
[ -n "$generate" ] || { echo "there is no test data for model" >&2 && exit 255; }
[ "$mode" = times ] || exit 255

ms=$((12 / threads))
seconds=$(printf '0.%03d' $ms)
cat <<END
Setting intra_op_num_threads to $threads
Session creation time cost: 0.0055 s
First inference time cost: $((ms * 2)) ms
Total inference requests: $runs
Average inference time cost total: $ms.000000 ms
Avg CPU usage: 50 %
Peak working set size: 50331648 bytes
END
file=${2:-/dev/null} round=0
[ "${SCRIPTED_FAULT:-}" != no_file ] || file=/dev/null
while [ "$round" -lt "$runs" ]; do
    echo "model,$seconds,50331648,50,$round" >>"$file"
    round=$((round + 1))
done
[ -z "$statistics" ] || {
    printf '\nRuns:%d\n' "$runs"
    for name in Min Max P50 P90 P95 P99 P999; do echo "$name Latency: $seconds s"; done
} | tee -a "$file"
