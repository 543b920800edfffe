/* LiteRT on OpenCL. Asked for a GPU, it may use WebGPU or the CPU without a word, so each step here wants proof. */
#include "litert_api.h"
#include "opencl_library.h"
#include "support.h"

enum { BACKEND_OPENCL = 1, PRECISION_FP16 = 1, PRECISION_FP32 = 2 };
/* Buffer types come in tens: OpenCL's from 10, WebGPU's from 20, Metal's from 30 and Vulkan's from 40. */
enum { OPENCL_BUFFERS = 1, LAST_GPU_BUFFERS = 4 };

typedef struct {
    bool opencl, other_gpu;
} Buffers;

void gpu_require_opencl(bool fp16) {
    const char *why;
    const OpenCL *opencl = opencl_load(&why);
    if (!opencl) fail("no_opencl", "%s", why);
    if (fp16 && !opencl_has_fp16(opencl)) fail("no_opencl", "The OpenCL device has no fp16. Try --precision fp32.");
}

void gpu_options(char *toml, size_t size, bool fp16, const char *kernel_cache, int model_number) {
    /* Outside benchmark mode, a run returns as soon as its kernels are queued. */
    size_t length = (size_t)snprintf(toml, size, "backend = %d\nprecision = %d\nbenchmark_mode = true\n",
                                     BACKEND_OPENCL, fp16 ? PRECISION_FP16 : PRECISION_FP32);
    if (!kernel_cache) return;
    if (kernel_cache[strcspn(kernel_cache, "\"\\\n\r")] || strlen(kernel_cache) > size / 2)
        fail("usage", "LiteRT cannot take a --kernel-cache that is this long, or has a quote or a backslash.");
    snprintf(toml + length, size - length,
             "serialization_dir = \"%s\"\nmodel_cache_key = \"model-%d\"\nserialize_program_cache = true\n",
             kernel_cache, model_number);
}

static void look_at(void *needs, Buffers *buffers) {
    int count, type;
    CALL("no_opencl", GetNumTensorBufferRequirementsSupportedBufferTypes, needs, &count);
    for (int i = 0; i < count; i++) {
        CALL("no_opencl", GetTensorBufferRequirementsSupportedTensorBufferType, needs, i, &type);
        buffers->opencl |= type / 10 == OPENCL_BUFFERS;
        buffers->other_gpu |= type / 10 > OPENCL_BUFFERS && type / 10 <= LAST_GPU_BUFFERS;
    }
}

static double cpu_share(void *compiled) {
    void *metrics, *accelerator;
    int total = 0, on_gpu = 0;
    size_t count;
    if (litert.CompiledModelGetDelegationMetrics && litert.CompiledModelGetDelegationMetrics(compiled, &metrics) == 0) {
        CALL("no_opencl", GetDelegationMetricsTotalNodeCount, metrics, &total);
        CALL("no_opencl", GetNumDelegationMetricsAccelerators, metrics, &count);
        for (size_t i = 0; i < count; i++) {
            int mask, nodes;
            CALL("no_opencl", GetDelegationMetricsAccelerator, metrics, i, &accelerator);
            CALL("no_opencl", GetAcceleratorDelegationMetricsHardwareType, accelerator, &mask);
            CALL("no_opencl", GetAcceleratorDelegationMetricsDelegatedNodeCount, accelerator, &nodes);
            if (mask & ON_GPU) on_gpu += nodes;
        }
    }
    if (total > 0) return on_gpu < total ? 1 - (double)on_gpu / total : 0;
    bool fully = false;
    if (litert.CompiledModelIsNonCpuFullyAccelerated) litert.CompiledModelIsNonCpuFullyAccelerated(compiled, &fully);
    return fully ? 0 : -1;
}

bool gpu_prove(void *compiled, size_t input_count, size_t output_count, double *cpu_op_share) {
    Buffers buffers = {0};
    for (size_t i = 0; i < input_count + output_count; i++) {
        void *needs;
        if (i < input_count) CALL("no_opencl", GetCompiledModelInputBufferRequirements, compiled, 0, i, &needs);
        else CALL("no_opencl", GetCompiledModelOutputBufferRequirements, compiled, 0, i - input_count, &needs);
        look_at(needs, &buffers);
    }
    if (buffers.other_gpu && !buffers.opencl) fail("no_opencl", "LiteRT chose a GPU API other than OpenCL.");
    *cpu_op_share = cpu_share(compiled);
    if (*cpu_op_share >= 1)
        fail("no_opencl", "LiteRT left the model on the CPU: its OpenCL accelerator is missing, or refused the model.");
    /* Buffers show nothing of a graph that begins and ends on the CPU. */
    return buffers.opencl || *cpu_op_share >= 0;
}
