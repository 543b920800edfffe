#!/bin/sh
# LiteRT's benchmark_model, of the release that is downloaded. On the GPU it takes 2 ms in fp16, and 4 ms in fp32.
# Other builds, as faults: tflite (TensorFlow Lite's), allow_fp16 and no_precision (LiteRT's earlier ones).
# Faults: no_gpu (it goes on, on the CPU), webgpu (it chooses that API), invoke (it fails after its summary).
# TensorFlow Lite's build has delegates, which take 3 of 4 nodes in 1 ms. SCRIPTED_DELEGATE: idle (they take none),
# terse (it does not count them), old (Android 9, which lists no accelerators).
echo "$*" >>"${SCRIPTED_CALLS:-/dev/null}"
fault=${SCRIPTED_FAULT:-} known='graph num_threads warmup_runs num_runs warmup_min_secs min_secs max_secs run_delay'
known="$known report_peak_memory_footprint use_gpu gpu_backend"
case $fault in
tflite) known="$known gpu_precision_loss_allowed allow_fp16 enable_op_profiling input_layer input_layer_shape use_xnnpack"
    known="$known use_nnapi disable_nnapi_cpu nnapi_allow_fp16 external_delegate_path external_delegate_options" ;;
allow_fp16) known="$known use_profiler allow_fp16" ;;
no_precision) known="$known use_profiler" ;;
*) known="$known use_profiler gpu-precision" ;;
esac
graph='' threads=-1 warmup=1 runs=50 warmup_secs=0.5 secs=1 gpu=false gpu_us=2000 profile=false unknown=''
delegate='' kernel=''
for word; do
    flag=${word%%=*} value=${word#*=}
    case " $known " in *" ${flag#--} "*) ;; *) unknown="$unknown $word" && continue ;; esac
    case $word in
    --graph=*) graph=$value ;;
    --num_threads=*) threads=$value ;;
    --warmup_runs=*) warmup=$value ;;
    --num_runs=*) runs=$value ;;
    --warmup_min_secs=*) warmup_secs=$value ;;
    --min_secs=*) secs=$value ;;
    --use_gpu=*) gpu=$value ;;
    --use_xnnpack=true) delegate=XNNPACK kernel=TfLiteXNNPackDelegate ;;
    --use_nnapi=true) delegate=NNAPI kernel=TfLiteNnapiDelegate ;;
    --external_delegate_path=*) delegate=EXTERNAL kernel=TfLiteQnnDelegate library=$value ;;
    --enable_op_profiling=* | --use_profiler=*) profile=$value ;;
    --gpu-precision=fp32 | --gpu_precision_loss_allowed=false) gpu_us=4000 ;;
    --allow_fp16=false) [ "$fault" = tflite ] || gpu_us=4000 ;;
    esac
done
# The counts are minimums: it goes on until the times have passed too.
[ "$warmup_secs" = 0 ] || warmup=$((warmup + 40))
[ "$secs" = 0 ] || runs=$((runs + 80))

exec >&2
echo "INFO: STARTING!"
[ -z "$unknown" ] || echo "WARN: Unconsumed cmdline flags:$unknown"
printf 'INFO: Num threads: [%s]\nINFO: Graph: [%s]\n' "$threads" "$graph"
if [ ! -f "$graph" ]; then
    printf "ERROR: Could not open '%s'.\nERROR: Benchmarking failed.\n" "$graph"
    exit 1
fi
echo "INFO: Loaded model $graph"
us=$((12000 / (threads > 0 ? threads : 1)))
replacing() { echo "VERBOSE: Replacing 3 out of 4 node(s) with delegate ($1) node, yielding 2 partitions."; }
if [ "$gpu" = true ] && [ "$fault" != no_gpu ]; then
    us=$gpu_us
    case $fault in
    tflite) replacing TfLiteGpuDelegateV2 && echo "INFO: Initialized OpenCL-based API." ;;
    webgpu) replacing LITERT_WEBGPU ;;
    *) replacing LITERT_CL ;;
    esac
fi
case $delegate:${SCRIPTED_DELEGATE:-} in
NNAPI:old) echo "INFO: Use NNAPI: [1]" ;;
NNAPI:*) printf 'INFO: Use NNAPI: [1]\nINFO: NNAPI accelerators available: [made-up-npu,nnapi-reference]\n' ;;
EXTERNAL:*) echo "INFO: External delegate path: [$library]" ;;
esac
case ${delegate:+on}:${SCRIPTED_DELEGATE:-} in
:*) ;;
*:idle) echo "INFO: Though $delegate delegate is explicitly applied, the model graph will not be executed by the delegate." ;;
*)
    us=1000
    [ "${SCRIPTED_DELEGATE:-}" = terse ] || replacing "$kernel"
    echo "INFO: Explicitly applied $delegate delegate, and the model graph will be partially executed by the delegate."
    ;;
esac
echo "INFO: Created TensorFlow Lite XNNPACK delegate for CPU."
cat <<END
INFO: Initialized session in 5.5ms.
INFO: Running benchmark for at least $warmup iterations and at least $warmup_secs seconds.
INFO: count=$warmup first=$((us * 2)) curr=$us min=$us max=$((us * 2)) avg=$((us + 500)) std=90

INFO: Running benchmark for at least $runs iterations and at least $secs seconds.
INFO: count=$runs first=$us curr=$us min=$((us - 100)) max=$((us + 300)) avg=$us std=40

INFO: Inference timings in us: Init: 5500, First inference: $((us * 2)), Warmup (avg): $((us + 500)), Inference (avg): $us
INFO: Memory footprint delta from the start of the tool (MB): init=2.5 overall=7.25
END
[ "$profile" != true ] || cat <<END
INFO: Operator-wise Profiling Info for Regular Benchmark Runs:
============================== Run Order ==============================
	[node type]	[first]	[avg ms]	[%]	[cdf%]	[mem KB]	[times called]	[Name]
	CONV_2D	1.600	1.500	75.000%	75.000%	0.000	1	[features]:0
	SOFTMAX	0.600	0.500	25.000%	100.000%	0.000	1	[scores]:1
END
[ "$fault" != invoke ]
