"""A short log in each format, with made-up numbers."""

BENCHMARK_BIN = """
======= Opt Info =======
Load paddle model from net/inference.pdmodel and net/inference.pdiparams
Save optimized model to net/opt.nb
cpu usage ratio: 99.0%

======= Device Info =======
Brand:
Device: heron
Model: 小鹭 3
Android Version: 12
Android API Level: 31

======= Model Info =======
optimized_model_file: 模型/opt.nb
input_data_path: All 1.f
input_shape: 1,3,96,96:1,5
output tensor num: 1
--- output tensor 0 ---
output shape(NCHW): 1 10
output tensor 0 elem num: 10
output tensor 0 mean value: 0.1
output tensor 0 standard deviation: 1.5e-03

======= Runtime Info =======
benchmark_bin version: 1a2b3c4
threads: 2
power_mode: 1
warmup: 5
repeats: 30
result_path:

======= Backend Info =======
backend: opencl,arm
cpu precision: fp32
gpu precision: fp16

======= Perf Info =======
Time(unit: ms):
init  = 11.250
first = 410.500
min   = 7.125
max   = 9.875
avg   = 8.250

Memory Usage(unit: MB):
init  = 31.000
peak  = 64.500
"""

PADDLE_LEGACY = """run benchmark armv7
PaddleLite Benchmark
Threads=2 Warmup=3 Repeats=12
alpha net                     min = 21.50000    max = 20.25000    average = 20.75000
-- beta          avg = 33.1250 ms
"""

DETAILED_HEADER = (
    "OperatorType KerneAttr(Place) KernelFuncName Remark InDim FilterDim OutDim Avg(ms) Min(ms) Max(ms) Last(ms) "
    "Avg(%) GOPs GOPS clAvg(ms) clMin(ms) clMax(ms) clAvg(%)"
)


def detailed_table(host_ms=0.5, device_ms=3.0):
    return f"""[I  4/ 1  9: 0: 1.  7 ...lite/core/program.cc:500 Run]
===== Detailed Dispatch Profiler Summary: N/A, Exclude 1 warm-ups =====
{DETAILED_HEADER}
conv2d  opencl/float16/ImageDefault conv2d_3x3_opt 3x3p1 1x1x28x28 8x1x3x3 1x8x28x28 {host_ms} 0.1 9.0 0.5 66.67% 0.001 2.00 {device_ms} 1.0 9.0 100.00%
softmax arm/float/NCHW              NotImpl        axis-1 1x10     N/A     1x10      0.250 0.1 0.9 0.2 33.33% 0.000 inf 0.000 0.000 0.000 0.00%
"""  # noqa: E501


PADDLE_CONCISE = """Timing cycle = 40
===== Concise Create Profiler Summary: N/A, Exclude 10 warm-ups =====
OperatorType KerneAttr(Place) KernelFuncName Avg(ms) Min(ms) Max(ms) Avg(%) GOPs CalledTimes
conv2d       arm/float/NCHW   conv_winograd  0.003   0.001   0.009   75.00% 0.200 2
fc           arm/float/NCHW   NotImpl        0.001   0.001   0.002   25.00% 0.001 1

Timing cycle = 40
===== Concise Dispatch Profiler Summary: N/A, Exclude 10 warm-ups =====
OperatorType KerneAttr(Place) KernelFuncName Avg(ms) Min(ms) Max(ms) Avg(%) GOPs CalledTimes
conv2d       arm/float/NCHW   conv_winograd  4.500   4.400   4.900   90.00% 0.200 2
fc           arm/float/NCHW   NotImpl        0.500   0.400   0.600   10.00% 0.001 1
"""

ROUNDS = """Input name[0]: image
round: 0, lat: 90.500
round: 1, lat: 11.250
round: 2, lat: 12.750
Output name[0]: scores
"""

BENCHMARK_MODEL = """INFO: STARTING!
INFO: Num threads: [3]
INFO: Graph: [/data/local/tmp/hand.tflite]
INFO: Loaded model /data/local/tmp/hand.tflite
VERBOSE: Replacing 15 out of 20 node(s) with delegate (TfLiteGpuDelegateV2) node, yielding 2 partitions.
INFO: Initialized OpenCL-based API.
INFO: Created TensorFlow Lite XNNPACK delegate for CPU.
INFO: Initialized session in 250.5ms.
INFO: count=2 first=1500000 curr=9000 min=9000 max=1500000 avg=754500 std=745500

INFO: count=40 first=8100 curr=8200 min=8000 max=9500 avg=8250.5 std=120 p5=8010 median=8200 p95=9000

INFO: Inference timings in us: Init: 250500, First inference: 1.5e+06, Warmup (avg): 754500, Inference (avg): 8250.5
INFO: Memory footprint delta from the start of the tool (MB): init=12.5 overall=20
"""

LITERT_TABLES = """Profiling Info for Benchmark Initialization:
============================== Run Order ==============================
\t[node type]\t[first]\t[avg ms]\t[%]\t[cdf%]\t[mem KB]\t[times called]\t[Name]
\tAllocateTensors\t9.000\t9.000\t100.000%\t100.000%\t0.000\t1\tAllocateTensors/0

Operator-wise Profiling Info for Regular Benchmark Runs:
============================== Run Order ==============================
\t[node type]\t[first]\t[avg ms]\t[%]\t[cdf%]\t[mem KB]\t[times called]\t[Name]
\tConvolution (NHWC, F32) IGEMM\t3.100\t3.000\t75.000%\t75.000%\t0.000\t2\t[a b, c]:0
\tSOFTMAX\t2.100\t2.000\t25.000%\t100.000%\t0.000\t1\t[scores]:1

============================== Top by Computation Time ==============================
\t[node type]\t[first]\t[avg ms]\t[%]\t[cdf%]\t[mem KB]\t[times called]\t[Name]
\tSOFTMAX\t2.100\t2.000\t25.000%\t25.000%\t0.000\t1\t[scores]:1
"""

LITERT_SUMMARY = """INFO: [benchmark_litert_model.h:90] ========== BENCHMARK RESULTS ==========
INFO: [benchmark_litert_model.h:91] Model initialization: 40.25 ms
INFO: [benchmark_litert_model.h:93] Warmup (first):       19.50 ms
INFO: [benchmark_litert_model.h:95] Warmup (avg):         7.00 ms (9 runs)
INFO: [benchmark_litert_model.h:97] Inference (avg):      5.25 ms (60 runs)
INFO: [benchmark_litert_model.h:101] Inference (min):      5.00 ms
INFO: [benchmark_litert_model.h:103] Inference (max):      6.75 ms
"""

BENCHNCNN = """loop_count = 6
num_threads = 2
powersave = 2
gpu_device = -1
cooling_down = 0
               alpha  min =    4.25  max =    5.75  avg =    4.50
           beta_int8  min = 1004.25  max = 1005.75  avg = 1005.00
"""

MNN = """MNN benchmark
Forward type: **OpenCL** thread=4** precision=2
--------> Benchmarking... loop = 15, warmup = 2
[ - ] alpha.mnn    max =    9.750 ms  min =    6.125 ms  avg =    7.500 ms
"""

GPU_LOST = """loop_count = 3
gpu_device = 0
vkQueueSubmit failed -4
               gamma  min =    0.20  max =    0.40  avg =    0.25
"""


def took_nothing(delegate, asking):
    """benchmark_model, when its delegate leaves the whole graph to the CPU."""
    return f"""INFO: STARTING!
INFO: Graph: [hand.tflite]
INFO: {asking}
INFO: Though {delegate} delegate is explicitly applied, the model graph will not be executed by the delegate.
INFO: Created TensorFlow Lite XNNPACK delegate for CPU.
INFO: Initialized session in 20.5ms.
INFO: Inference timings in us: Init: 20500, First inference: 45000, Warmup (avg): 42000, Inference (avg): 41250
"""


OPTIONS_TABLE = """==============Summary of All Runs w/ Different Performance Options==============
                  gpu-fp16: count=40 first=8100 curr=8200 min=8000 max=9500 avg=8250.5 std=120
        nnapi(example-npu): count=30 first=9100 curr=9200 min=9000 max=9900 avg=9300 std=80
cpu w/ 4 threads (xnnpack): count=20 first=12100 curr=12200 min=12000 max=12900 avg=12400 std=90
"""

PERF_TEST = """Setting intra_op_num_threads to 2
Session creation time cost: 0.125 s
First inference time cost: 31 ms
Total inference time cost: 0.0375 s
Total inference requests: 3
Average inference time cost: 12.5 ms
Peak working set size: 52428800 bytes
Runs:3
Min Latency: 0.0115 s
Max Latency: 0.0135 s
P50 Latency: 0.0125 s
"""

PERF_TEST_FILE = """alpha,0.0115,52428800,24,0
alpha,0.0135,52428800,24,1
alpha,0.0125,52428800,24,2

Runs:3
Min Latency: 0.0115 s
"""

CAFFE = """I0102 03:04:05.000001  77 caffe.cpp:300] Use CPU.
I0102 03:04:05.000002  77 caffe.cpp:375] Testing for 4 iterations.
I0102 03:04:05.000003  77 caffe.cpp:403] Iteration: 1 forward-backward time: 30 ms.
I0102 03:04:05.000004  77 caffe.cpp:409]      front\tforward: 6.5 ms.
I0102 03:04:05.000005  77 caffe.cpp:412]      front\tbackward: 19.5 ms.
I0102 03:04:05.000006  77 caffe.cpp:409]       back\tforward: 1.25 ms.
I0102 03:04:05.000007  77 caffe.cpp:412]       back\tbackward: 2.5 ms.
I0102 03:04:05.000008  77 caffe.cpp:417] Average Forward pass: 7.875 ms.
I0102 03:04:05.000009  77 caffe.cpp:419] Average Backward pass: 22.125 ms.
"""

STAGE_LINES = """batch size is: 4
batch cpDevice is: 1.5
batch forward is: 8.0
batch post is: 0.25
batch cpDevice is: 0.5
batch forward is: 9.0
batch post is: 0.75
"""

RUNNER_STAGES = """{"droidbench":1,"type":"stage","name":"frame","level":1,"mean_ms":10}
{"droidbench":1,"type":"stage","name":"decode","level":2,"mean_ms":2.5}
"""

RUNNER = """{"droidbench":1,"type":"start","runtime":"onnxruntime"}
{"droidbench":1,"type":"warmup","ns":[9000000]}
{"droidbench":1,"type":"rounds","ns":[2000000,3000000]}
{"droidbench":1,"type":"end","warmup":1,"repeats":2}
"""

DETAIL_CSV = """Step,Operation,Time
1,Reader.predict,20.5
2,    -> Load,1.25
3,    -> Finder.apply,12.5
4,        -> Scale,2.5
5,        -> Infer,9.25
6,    -> Load,0.75
"""

SUMMARY_CSV = """Level,Operation,Time
1,Reader.predict,20.5
,,
2,Layer,20.5
,Core,14.5
,Other,6.0
,Finder.apply,12.5
,Load,2.0
,,
3,Layer,12.5
,Core,11.75
,Other,0.75
,Scale,2.5
,Infer,9.25
"""

COLUMN_CSV = """round,latency_ms,temperature
0,12.5,31.5
1,13.25,31.75
2,1200.75,32.5
"""

LOGS = {
    "benchmark_bin": BENCHMARK_BIN,
    "paddle_legacy": PADDLE_LEGACY,
    "paddle_detailed": detailed_table(),
    "paddle_concise": PADDLE_CONCISE,
    "rounds": ROUNDS,
    "benchmark_model": BENCHMARK_MODEL + LITERT_TABLES,
    "litert_summary": LITERT_SUMMARY,
    "options_table": OPTIONS_TABLE.replace("8250.5", "8350.5"),
    "benchncnn": BENCHNCNN,
    "mnn": MNN,
    "perf_test": PERF_TEST,
    "perf_test_file": PERF_TEST_FILE,
    "caffe": CAFFE,
    "stage_lines": STAGE_LINES,
    "runner": RUNNER,
}
SHEETS = {"detail": DETAIL_CSV, "summary": SUMMARY_CSV, "column": COLUMN_CSV}
