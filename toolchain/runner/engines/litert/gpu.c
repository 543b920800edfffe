/* LiteRT on OpenCL. Asked for a GPU, it may use WebGPU or the CPU without a word, so each step here wants proof. */
#include "api.h"
#include "backends/opencl.h"
#include "core/lines.h"
#include "core/support.h"

enum { BACKEND_OPENCL = 1, PRECISION_FP16 = 1, PRECISION_FP32 = 2 };
/* Buffer types come in tens: OpenCL's from 10, WebGPU's from 20, Metal's from 30 and Vulkan's from 40. */
enum { OPENCL_BUFFERS = 1, LAST_GPU_BUFFERS = 4 };
enum { FEWEST_MARKED = 4, MOST_MARKED = 256 }; /* bytes */

typedef struct {
    bool opencl, other_gpu;
} Buffers;

/* Of all the process's models. */
static struct {
    int total, on_cpu;
    bool unknown; /* a model is not counted here, and may have left some on the CPU */
} operators;

void gpu_require_opencl(bool fp16) {
    const char *why;
    const OpenCL *opencl = opencl_load(&why);
    if (!opencl) fail("no_opencl", "%s", why);
    if (fp16 && !opencl_has_fp16(opencl)) fail("no_opencl", "The OpenCL device has no fp16. Try --precision fp32.");
}

void gpu_options(char *toml, size_t size, bool fp16, const char *kernel_cache, uint64_t model_key) {
    /* Outside benchmark mode, a run returns as soon as its kernels are queued. */
    size_t length = (size_t)snprintf(toml, size, "backend = %d\nprecision = %d\nbenchmark_mode = true\n",
                                     BACKEND_OPENCL, fp16 ? PRECISION_FP16 : PRECISION_FP32);
    if (!kernel_cache) return;
    if (kernel_cache[strcspn(kernel_cache, "\"\\\n\r")] || strlen(kernel_cache) > size / 2)
        fail("usage", "LiteRT cannot take a --kernel-cache that is this long, or has a quote or a backslash.");
    /* The cache holds the weights too, and LiteRT trusts whatever it finds under the key. */
    snprintf(toml + length, size - length,
             "serialization_dir = \"%s\"\nmodel_cache_key = \"%016llx-%s\"\nserialize_program_cache = true\n",
             kernel_cache, (unsigned long long)model_key, fp16 ? "fp16" : "fp32");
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

/* Whether the API tells how much of the model the GPU took. */
static bool count_operators(void *compiled) {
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
    operators.total += total;
    operators.on_cpu += on_gpu < total ? total - on_gpu : 0;
    if (total > 0) return true;
    bool fully = false;
    if (litert.CompiledModelIsNonCpuFullyAccelerated) litert.CompiledModelIsNonCpuFullyAccelerated(compiled, &fully);
    operators.unknown |= !fully;
    return fully;
}

double gpu_cpu_op_share(void) {
    return operators.unknown ? -1 : operators.on_cpu ? (double)operators.on_cpu / operators.total : 0;
}

bool gpu_prove(void *compiled, size_t signature, size_t input_count, size_t output_count) {
    Buffers buffers = {0};
    for (size_t i = 0; i < input_count + output_count; i++) {
        void *needs;
        if (i < input_count) CALL("no_opencl", GetCompiledModelInputBufferRequirements, compiled, signature, i, &needs);
        else CALL("no_opencl", GetCompiledModelOutputBufferRequirements, compiled, signature, i - input_count, &needs);
        look_at(needs, &buffers);
    }
    if (buffers.other_gpu && !buffers.opencl) fail("no_opencl", "LiteRT chose a GPU API other than OpenCL.");
    /* Buffers show nothing of a graph that begins and ends on the CPU. */
    return count_operators(compiled) || buffers.opencl;
}

/* Some releases never write a quantised output. Floats are left out, since the GPU may hold them as halves, and so is
 * a tensor so small that it could equal the pattern by chance. */
static size_t marked_bytes(const Tensor *output) {
    bool is_float = output->dtype == FLOAT32 || output->dtype == FLOAT16 || output->dtype == FLOAT64;
    size_t bytes = output->dtype != DTYPE_COUNT && !is_float ? tensor_bytes(output) : 0;
    return bytes < FEWEST_MARKED ? 0 : bytes < MOST_MARKED ? bytes : MOST_MARKED;
}

static unsigned char mark(size_t index) { return (unsigned char)(0xa5 + 151 * index); }

void gpu_mark_unwritten(void *buffer, const Tensor *output) {
    void *mapped;
    if (!marked_bytes(output)) return;
    CALL("crash", LockTensorBuffer, buffer, &mapped, FOR_WRITING);
    for (size_t i = 0; i < marked_bytes(output); i++) ((unsigned char *)mapped)[i] = mark(i);
    CALL("crash", UnlockTensorBuffer, buffer);
}

void gpu_check_written(const Tensor *output) {
    size_t bytes = marked_bytes(output), same = 0;
    while (same < bytes && ((unsigned char *)output->data)[same] == mark(same)) same++;
    if (!bytes || same < bytes) return;
    char message[512];
    snprintf(message, sizeof message,
             "LiteRT's OpenCL accelerator never wrote the %s output %.200s. Export the model with float inputs and "
             "outputs, or use --backend cpu.",
             dtype_name(output->dtype), output->name);
    line_begin("warning");
    line_text("code", "wrong_output");
    line_text("message", message);
    line_end();
}
