import pytest

from droidbench.cli.pasted_flags import translate
from droidbench.errors import UsageError


@pytest.mark.parametrize(
    ("pasted", "ours"),
    [
        (
            "--model_file=m/a.pdmodel --param_file=m/a.pdiparams --input_shape=1,3,8,8 --warmup=10 --backend=arm",
            "m/a.pdmodel --input-shape 1,3,8,8 --params m/a.pdiparams --warmup 10 --backend arm",
        ),
        (
            "--graph=m --graph_is_dir=true --nums_warmnup=10 --nums_run=15 --num_threads=1 --cpu_power_mode=0 --json",
            "m --power-mode 0 --threads 1 --warmup 10 --repeats 15 --json",
        ),
        ("--optimized_model_file m.nb --backend=opencl,arm", "m.nb --backend opencl"),
        ("--graph=m --backend=arm,opencl", "m --backend arm,opencl"),
        ("./benchmark_bin --uncombined_model_dir=m --cpu_precision=fp16", "m --program benchmark_bin --precision fp16"),
        ("--graph=m --binary out/aiot_benchmark", "m --program aiot_benchmark --binary out/aiot_benchmark"),
        (
            "-model_file=m --backend=opencl --cpu_precision=fp32 --gpu_precision=fp32 --opencl_tune_mode=rapid",
            "m --backend opencl --precision fp32 --option opencl_tune=rapid",
        ),
        ("--graph=m --result_path= --run_delay=-1 --noshow_output_elem", "m"),
        (
            "--graph=m.tflite --num_threads=4 --warmup_runs=5 --num_runs=50 --min_secs=0 --use_xnnpack=true --json",
            "m.tflite --threads 4 --repeats 50 --warmup 5 --json",
        ),
        (
            "--graph=m.tflite --use_gpu=1 --gpu_precision_loss_allowed=false --num_threads=-1 --run_frequency=30",
            "m.tflite --rate 30 --backend opencl --precision fp32",
        ),
        ("--graph=m.tflite --use_gpu=false --gpu_precision_loss_allowed=false --verbose=true", "m.tflite"),
        ("--graph=m --input_layer=a:0,b --input_layer_shape=1,8:1,4", "m --input-shape a:0=1,8:b=1,4"),
        (
            "./android_aarch64_benchmark_model --graph=m --use_xnnpack=false --max_delegated_partitions=2",
            "m --program benchmark_model --option use_xnnpack=false --option max_delegated_partitions=2",
        ),
        (
            "--graph=m --use_nnapi=true --nnapi_allow_fp16=true --nnapi_accelerator_name=dsp",
            "m --program benchmark_model --backend nnapi --precision fp16 --option nnapi_accelerator_name=dsp",
        ),
        ("benchmark_bin_models --input_shape=1,5", "--input-shape 1,5 benchmark_bin_models"),
    ],
)
def test_pasted_flags_keep_their_own_meaning(pasted, ours):
    assert translate(pasted.split()) == ours.split()


@pytest.mark.parametrize(
    "words",
    [
        ["m", "--backend", "opencl,arm", "--threads=1,2"],
        ["m", "--program", "benchmark_bin", "--backend", "opencl,arm"],
        ["m", "--command", "--graph={model}"],
        ["--", "--graph=odd"],
        ["benchmark_bin", "--command", "ls {model}"],
    ],
)
def test_our_own_flags_are_left_alone(words):
    assert translate(words) == words


@pytest.mark.parametrize(
    ("pasted", "message"),
    [
        ("--graph=m --result_path=r.txt", "--out"),
        ("--graph=m --backend=nnadapter,arm", "--command"),
        ("--graph=m --threads=2 --num_threads=4", "contradicts"),
        ("--graph=m --model_file=n", "both given"),
        ("--graph=m --enable_op_time_profile", "droidbench profile"),
        ("--graph=m --run_delay=5", "--rate"),
        ("--graph=m --graph_is_dir=perhaps", "true or false"),
        ("--graph", "no value"),
        ("--graph=m --use_gpu=true --use_nnapi=true", "contradicts"),
        ("--graph=m --use_gpu=true --gpu_backend=gl", "is OpenCL"),
        ("--graph=m --use_xnnpack=false", "--program benchmark_model"),
        ("--graph=m --num_runs=5 --min_secs=30", "--duration"),
        ("--graph=m --input_layer=a,b --input_layer_shape=1,8", "2 names"),
        ("--graph=m --num_threads=2 --enable_op_profiling=true", "droidbench profile m --threads 2"),
    ],
)
def test_a_flag_that_cannot_be_honoured_is_refused(pasted, message):
    with pytest.raises(UsageError, match=message):
        translate(pasted.split())
