#!/bin/sh
# Paddle Lite's benchmark_bin. Faults: abort, cut, crash_at_exit, inf, nan, no_opencl, profile (a profiling build).
# Its "conversion" writes a note of the backend, or copies the file that SCRIPTED_NB names.
echo "$*" >>"${SCRIPTED_CALLS:-/dev/null}"
nb='' model='' params='' folder='' shape='' backend='' cache=/data/local/tmp/
warmup=0 repeats=1 threads=1 mode=0 cpu=fp32 gpu=fp16 memory=false

whole() {
    case $1 in '' | *[!0-9]*) echo "ERROR: illegal value '$1' specified for int32 flag" >&2 && exit 1 ;; esac
}
refuse() { # with status 0, as the real one does
    echo "$1" >&2
    echo "Usage: ./benchmark_bin --optimized_model_file=FILE --input_shape=1,3,224,224 --backend=arm"
    exit 0
}
abort() {
    echo "$1" >&2
    exit 134
}
ms() { printf '%d.%03d' $(($1 / 1000)) $(($1 % 1000)); }

for word; do
    value=${word#*=}
    case $word in
    --optimized_model_file=*) nb=$value ;;
    --model_file=*) model=$value ;;
    --param_file=*) params=$value ;;
    --uncombined_model_dir=*) folder=$value ;;
    --input_shape=*) shape=$value ;;
    --backend=*) backend=$value ;;
    --warmup=*) whole "$value" && warmup=$value ;;
    --repeats=*) whole "$value" && repeats=$value ;;
    --threads=*) whole "$value" && threads=$value ;;
    --power_mode=*) whole "$value" && mode=$value ;;
    --cpu_precision=*) cpu=$value ;;
    --gpu_precision=*) gpu=$value ;;
    --opencl_cache_dir=*) cache=$value ;;
    --enable_memory_profile=*) memory=$value ;;
    --opencl_tune_mode=* | --opencl_kernel_cache_file=* | --opencl_tuned_file=* | --input_data_type=*) ;;
    --run_delay=* | --result_path=* | --input_data_path=* | --enable_op_time_profile=*) ;;
    *) echo "ERROR: unknown command line flag '${word%%=*}'" >&2 && exit 1 ;;
    esac
done

[ -n "$nb$model$folder" ] || refuse "No model path is set!"
[ -z "$folder" ] || [ -z "$model$params" ] || refuse "Both kinds of model path are set!"
[ "${model:+set}" = "${params:+set}" ] || refuse "A model file needs its parameter file!"
[ -n "$backend" ] || refuse "Must set --backend option!"
[ -n "$shape" ] || refuse "Must set --input_shape option!"
silent="terminating with uncaught exception of type std::exception: std::exception"
[ "$mode" -le 5 ] || abort "$silent"

if [ -n "$model$folder" ]; then
    for file in "$model$folder" "$params$folder"; do [ -e "$file" ] || abort "$silent"; done
    nb=${nb:-${folder:-${model%/*}}/opt}
    nb=${nb%%.nb*}.nb
    if [ -n "${SCRIPTED_NB:-}" ]; then cp "$SCRIPTED_NB" "$nb"; else echo "scripted: $backend $cpu" >"$nb"; fi
    printf '\n======= Opt Info =======\nLoad paddle model from %s\n' "${folder:-$model and $params}"
    echo "Save optimized model to $nb"
fi
[ -f "$nb" ] || abort "Mode file[$nb] not exist!"

us=$((12000 / threads))
case $backend in opencl | opencl,arm | opencl,x86 | x86_opencl)
    [ "${SCRIPTED_FAULT:-}" != no_opencl ] || abort "Check opencl env failed"
    [ -d "$cache" ] || abort "$silent"
    [ "$cache" = /data/local/tmp/ ] || echo kernels >"$cache/paddle_lite_opencl_kernel.bin"
    us=2000 on_gpu=yes
    ;;
esac
[ "${SCRIPTED_FAULT:-}" != abort ] || abort "$silent"

round=0
while [ "${SCRIPTED_FAULT:-}" = profile ] && [ $((round += 1)) -le $((warmup + repeats)) ]; do
    cat >&2 <<END
[I  1/ 2  3: 4: 5.  6 ...Paddle-Lite/lite/core/program.cc:700 Run]
===== Detailed Dispatch Profiler Summary: N/A, Exclude 1 warm-ups =====
OperatorType KerneAttr(Place) KernelFuncName Remark InDim FilterDim OutDim Avg(ms) Min(ms) Max(ms) Last(ms) Avg(%) GOPs GOPS
conv2d arm/float/NCHW conv_3x3s1_winograd 3x3p1s1g1d1Bias 1x3x8x8 4x3x3x3 1x4x8x8 $(ms $((us * 3 / 4))) 0.1 99.0 1.0 75.00% 0.001 1.00
softmax arm/float/NCHW NotImpl axis-1 1x4x8x8 N/A 1x4x8x8 $(ms $((us / 4))) 0.1 99.0 1.0 25.00% 0.000 inf
END
done

mean=0.25
case ${SCRIPTED_FAULT:-} in inf | nan) mean=$SCRIPTED_FAULT ;; esac
cat <<END

======= Device Info =======
Brand: Scripted
Device: standin
Model: Stand-in 1
Android Version: 14
Android API Level: 34

======= Model Info =======
optimized_model_file: $nb
input_data_path: All 1.f
input_shape: $shape
output tensor num: 1
--- output tensor 0 ---
output shape(NCHW): 1 4
output tensor 0 elem num: 4
output tensor 0 mean value: $mean
output tensor 0 standard deviation: 0.125

======= Runtime Info =======
benchmark_bin version: 0c0ffee
threads: $threads
power_mode: $mode
warmup: $warmup
repeats: $repeats
result_path:

======= Backend Info =======
backend: $backend
cpu precision: $cpu
END
[ -z "${on_gpu:-}" ] || printf 'gpu precision: %s\nopencl_cache_dir: %s\n' "$gpu" "$cache"
printf '\n======= Perf Info =======\nTime(unit: ms):\ninit  = %-12s\nfirst = %-12s\n' 5.500 "$(ms $((us * 2)))"
[ "${SCRIPTED_FAULT:-}" != cut ] || exit 0
printf 'min   = %-12s\nmax   = %-12s\navg   = %-12s\n' "$(ms $((us - 100)))" "$(ms $((us + 300)))" "$(ms $us)"
[ "$memory" != true ] || printf '\nMemory Usage(unit: MB):\ninit  = %-12s\npeak  = %-12s\n' 20.000 48.500
[ "${SCRIPTED_FAULT:-}" != crash_at_exit ] || exit 139
