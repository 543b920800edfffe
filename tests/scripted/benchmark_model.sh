#!/bin/sh
# TensorFlow Lite's benchmark_model. Faults: no_gpu (it goes on, on the CPU), invoke (it fails after its summary).
echo "$*" >>"${SCRIPTED_CALLS:-/dev/null}"
graph='' threads=-1 warmup=1 runs=50 warmup_secs=0.5 secs=1 gpu=false profile=false unknown=''
for word; do
    value=${word#*=}
    case ${word%%=*} in
    --graph) graph=$value ;;
    --num_threads) threads=$value ;;
    --warmup_runs) warmup=$value ;;
    --num_runs) runs=$value ;;
    --warmup_min_secs) warmup_secs=$value ;;
    --min_secs) secs=$value ;;
    --use_gpu) gpu=$value ;;
    --enable_op_profiling) profile=$value ;;
    --max_secs | --gpu_backend | --gpu_precision_loss_allowed | --allow_fp16 | --use_xnnpack) ;;
    --input_layer | --input_layer_shape | --run_delay | --report_peak_memory_footprint) ;;
    *) unknown="$unknown $word" ;;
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
if [ "$gpu" = true ] && [ "${SCRIPTED_FAULT:-}" != no_gpu ]; then
    us=2000
    echo "VERBOSE: Replacing 3 out of 4 node(s) with delegate (TfLiteGpuDelegateV2) node, yielding 2 partitions."
    echo "INFO: Initialized OpenCL-based API."
else
    echo "INFO: Created TensorFlow Lite XNNPACK delegate for CPU."
fi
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
[ "${SCRIPTED_FAULT:-}" != invoke ]
