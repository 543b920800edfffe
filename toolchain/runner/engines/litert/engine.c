/* LiteRT's CompiledModel API, loaded with dlopen. */
#include "api.h"
#include "core/engine.h"
#include "core/process.h"
#include "core/support.h"

/* A model's inputs or its outputs. The runtime wants them in its signature's order, and we keep the graph's. */
typedef struct {
    size_t count;
    void **buffers; /* in the signature's order */
    size_t *slots;  /* where each of `tensors` is among the buffers */
    Tensor *tensors;
} Side;

struct Model {
    void *file, *options, *compiled, *signature, *graph;
    Side inputs, outputs;
    void *reshaped_file;
    uint64_t key; /* in the kernel cache */
    int64_t preparing_ns;
    bool resized, has_run;
    const char *backend;
    int threads;
    Profile *profile;
};

LiteRt litert;

enum { CPU, OPENCL };
/* The number is a set of accelerators. The CPU takes the operators that another leaves. */
static const Backend BACKENDS[] = {
    [CPU] = {.name = "cpu", .title = "the CPU", .number = ON_CPU},
    [OPENCL] = {.name = "opencl", .title = "OpenCL", .number = ON_GPU | ON_CPU, .fp16 = true},
    {0},
};

static const int ELEMENT_TYPES[DTYPE_COUNT] = {
    [FLOAT32] = 1, [INT32] = 2,    [UINT8] = 3,    [INT64] = 4,   [BOOL8] = 6,   [INT16] = 7,
    [INT8] = 9,    [FLOAT16] = 10, [FLOAT64] = 11, [UINT64] = 13, [UINT32] = 16, [UINT16] = 17,
};
/* XNNPACK's flags replace its defaults: quantised kernels (1, 2) and dynamic weights (8), beside forced fp16 (4). */
enum { XNNPACK_FP16_FLAGS = 1 | 2 | 4 | 8 };

static const Settings *settings;
static void *environment;

static bool on(int backend) { return settings->backend == &BACKENDS[backend]; }

void litert_check(int status, const char *cause, const char *name) {
    if (status) fail(cause, "LiteRt%s failed with status %d.", name, status);
}

static void *function(void *library, const char *name) {
    void *found = dlsym(library, name);
    if (!found) fail("missing_library", "The library lacks %s. The runner needs LiteRT 2.1.6 or later.", name);
    return found;
}

static const char *start(const Settings *given) {
    settings = given;
    if (settings->option_count) fail("usage", "LiteRT has no option '%s'.", settings->options[0].key);
    if (on(OPENCL)) gpu_require_opencl(settings->fp16);
    void *library = dlopen(settings->library ? settings->library : "libLiteRt.so", RTLD_NOW | RTLD_LOCAL);
    if (!library) fail("missing_library", "Cannot load LiteRT: %s", dlerror());
#define NEED(result, name, parameters) litert.name = function(library, "LiteRt" #name);
#define SEEK(result, name, parameters) litert.name = dlsym(library, "LiteRt" #name);
    LITERT_FUNCTIONS(NEED)
    LITERT_LATER_FUNCTIONS(SEEK)
    if (on(OPENCL)) {
        LITERT_GPU_FUNCTIONS(NEED)
    }
    if (settings->profile) {
        LITERT_PROFILE_FUNCTIONS(NEED)
    }
    CALL("crash", CreateEnvironment, 0, NULL, &environment);
    return NULL; /* the library does not tell its release */
}

static void stop(void) { litert.DestroyEnvironment(environment); }

static void add_options(Model *model, const char *id, const char *toml) {
    void *opaque;
    CALL("crash", CreateOpaqueOptions, id, copy_text(toml), free, &opaque);
    CALL("crash", AddOpaqueOptions, model->options, opaque);
}

static void compile(Model *model) {
    static Threads before;
    char toml[8192];
    CALL("crash", CreateOptions, &model->options);
    CALL("crash", SetOptionsHardwareAccelerators, model->options, settings->backend->number);
    int length = snprintf(toml, sizeof toml, "num_threads = %d\n", settings->threads);
    if (settings->fp16 && on(CPU)) snprintf(toml + length, 64, "flags = %d\n", XNNPACK_FP16_FLAGS);
    /* Releases disagree on this id, and ignore the one that they do not know. */
    add_options(model, "xnnpack", toml);
    add_options(model, "cpu_options", toml);
    if (on(OPENCL)) {
        gpu_options(toml, sizeof toml, settings->fp16, settings->kernel_cache, model->key);
        add_options(model, "gpu_options", toml);
    }
    if (settings->profile) add_options(model, "runtime_options_string", "enable_profiling = true\n");
    list_threads(&before);
    int status = litert.CreateCompiledModel(environment, model->file, model->options, &model->compiled);
    if (status)
        fail(on(OPENCL) ? "no_opencl" : on(CPU) && !settings->fp16 ? "unsupported_op" : "delegate_failed",
             "LiteRT cannot compile the model for %s (status %d).", settings->backend->title, status);
    /* A GPU driver's threads cannot be told from the pool. */
    if (before.count && on(CPU)) model->threads = 1 + threads_started_since(&before);
}

static const char *name_of(void *tensor) {
    const char *name;
    CALL("bad_model", GetTensorName, tensor, &name);
    return name ? name : "";
}

static void make_side(Side *side, size_t count) {
    *side = (Side){count, allocate(count * sizeof(void *)), allocate(count * sizeof(size_t)),
                   allocate(count * sizeof(Tensor))};
}

/* The first slot without a buffer that holds this tensor or, if that is NULL, one of this name. */
static size_t find_slot(Model *model, Side *side, void **tensor, const char *name) {
    for (size_t slot = 0; slot < side->count; slot++) {
        void *held;
        if (side == &model->inputs) CALL("bad_model", GetSignatureInputTensorByIndex, model->signature, slot, &held);
        else CALL("bad_model", GetSignatureOutputTensorByIndex, model->signature, slot, &held);
        if (side->buffers[slot] || (*tensor ? held != *tensor : strcmp(name_of(held), name) != 0)) continue;
        *tensor = held;
        return slot;
    }
    fail("bad_shape", "The model's first signature has no tensor '%s', or it was given twice.", name);
}

static void make_buffer(Model *model, Side *side, size_t index, const TensorType *type) {
    size_t slot = side->slots[index], bytes;
    void *compiled = model->compiled, *needs;
    if (side == &model->inputs) CALL("bad_shape", GetCompiledModelInputBufferRequirements, compiled, 0, slot, &needs);
    else CALL("bad_shape", GetCompiledModelOutputBufferRequirements, compiled, 0, slot, &needs);
    CALL("bad_shape", CreateManagedTensorBufferFromRequirements, environment, type, needs, &side->buffers[slot]);
    CALL("bad_shape", GetTensorBufferPackedSize, side->buffers[slot], &bytes);
    if (bytes < tensor_bytes(&side->tensors[index]))
        fail("bad_shape", "LiteRT made a buffer of %zu bytes for '%s', which is too small.", bytes,
             side->tensors[index].name);
}

static void open_input(Model *model, size_t index, const Tensor *input) {
    Side *side = &model->inputs;
    void *tensor = NULL;
    TensorType type;
    if (!input->name || !*input->name) CALL("bad_shape", GetSubgraphInput, model->graph, index, &tensor);
    size_t slot = side->slots[index] = find_slot(model, side, &tensor, tensor ? name_of(tensor) : input->name);
    side->tensors[index] = *input;
    side->tensors[index].name = name_of(tensor);
    side->tensors[index].data = NULL;
    CALL("bad_model", GetRankedTensorType, tensor, &type);
    if (type.element != ELEMENT_TYPES[input->dtype])
        fail("bad_shape", "The input '%s' is %s, and was given %s.", name_of(tensor),
             dtype_name(dtype_numbered(ELEMENT_TYPES, type.element)), dtype_name(input->dtype));
    Layout given = {.rank = (unsigned)input->rank};
    for (int i = 0; i < input->rank; i++) given.dims[i] = (int32_t)input->dims[i];
    if (given.rank != type.layout.rank || memcmp(given.dims, type.layout.dims, given.rank * sizeof(int32_t)) != 0) {
        CALL("bad_shape", CompiledModelResizeInputTensor, model->compiled, 0, slot, given.dims, given.rank);
        model->resized = true;
    }
    type.layout = given;
    make_buffer(model, side, index, &type);
}

static void open_outputs(Model *model) {
    Side *side = &model->outputs;
    Layout *layouts = allocate(side->count * sizeof(Layout));
    CALL("bad_shape", GetCompiledModelOutputTensorLayouts, model->compiled, 0, side->count, layouts, true);
    for (size_t index = 0; index < side->count; index++) {
        void *tensor;
        TensorType type;
        CALL("bad_model", GetSubgraphOutput, model->graph, index, &tensor);
        side->slots[index] = find_slot(model, side, &tensor, name_of(tensor));
        CALL("bad_model", GetRankedTensorType, tensor, &type);
        type.layout = layouts[side->slots[index]];
        if (type.layout.rank > MAX_RANK) fail("bad_shape", "The output '%s' has too many dimensions.", name_of(tensor));
        Tensor *output = &side->tensors[index];
        *output = (Tensor){name_of(tensor), dtype_numbered(ELEMENT_TYPES, type.element), type.layout.rank, {0}, NULL};
        for (int i = 0; i < output->rank; i++) output->dims[i] = type.layout.dims[i];
        if (output->dtype != DTYPE_COUNT) output->data = allocate(tensor_bytes(output));
        make_buffer(model, side, index, &type);
        if (on(OPENCL)) gpu_mark_unwritten(side->buffers[side->slots[index]], output);
    }
    free(layouts);
}

/* Where the API cannot tell, the backend is unknown, and the host looks for proof in the log. */
static void find_backend(Model *model) {
    if (on(CPU) || (on(OPENCL) && gpu_prove(model->compiled, model->inputs.count, model->outputs.count)))
        model->backend = settings->backend->name;
    if (settings->model && gpu_cpu_op_share() >= 1) /* a pipeline's other models may yet go to the GPU */
        fail("no_opencl", "LiteRT left the model on the CPU: its OpenCL accelerator is missing, or refused the model.");
}

/* LiteRT compiles for the shapes that are saved in the file, and a GPU compiles all over again after a resize. */
static void load(Model *model, const char *path, const Tensor *inputs, size_t count) {
    size_t size;
    if (on(OPENCL)) {
        static const char HEADING[] = "droidbench: the next model\n"; /* LiteRT's log does not say of which it speaks */
        int64_t began_ns = now_ns();
        if (write(2, HEADING, sizeof HEADING - 1) < 0) fail("crash", "Cannot write to the log.");
        if (settings->kernel_cache) model->key = file_key(path, inputs, count);
        model->reshaped_file = file_with_shapes(path, inputs, count, &size);
        model->preparing_ns = now_ns() - began_ns;
    }
    if (model->reshaped_file)
        CALL("bad_model", CreateModelFromBuffer, environment, model->reshaped_file, size, &model->file);
    else CALL("bad_model", CreateModelFromFile, environment, path, &model->file);
    model->resized = model->reshaped_file != NULL;
}

static Model *open_model(const char *path, const Tensor *inputs, size_t count) {
    Model *model = allocate(sizeof *model);
    size_t input_count, output_count;
    load(model, path, inputs, count);
    CALL("bad_model", GetModelSignature, model->file, 0, &model->signature);
    CALL("bad_model", GetSignatureSubgraph, model->signature, &model->graph);
    CALL("bad_model", GetNumSignatureInputs, model->signature, &input_count);
    CALL("bad_model", GetNumSignatureOutputs, model->signature, &output_count);
    if (count != input_count) fail("bad_shape", "The model has %zu inputs, and was given %zu.", input_count, count);
    compile(model);
    make_side(&model->inputs, input_count);
    make_side(&model->outputs, output_count);
    for (size_t i = 0; i < count; i++) open_input(model, i, &inputs[i]);
    open_outputs(model);
    find_backend(model);
    const char *accelerator = on(CPU) ? NULL : settings->backend->name;
    if (settings->profile) model->profile = profile_open(model->compiled, model->graph, model->resized, accelerator);
    return model;
}

static void upload(Model *model, size_t index, const void *data) {
    void *buffer = model->inputs.buffers[model->inputs.slots[index]], *mapped;
    CALL("crash", LockTensorBuffer, buffer, &mapped, FOR_WRITING);
    memcpy(mapped, data, tensor_bytes(&model->inputs.tensors[index]));
    CALL("crash", UnlockTensorBuffer, buffer);
}

static void run(Model *model) {
    CALL("crash", RunCompiledModel, model->compiled, 0, model->inputs.count, model->inputs.buffers,
         model->outputs.count, model->outputs.buffers);
}

static const Tensor *download(Model *model, size_t *count) {
    Side *side = &model->outputs;
    for (size_t i = 0; i < side->count; i++) {
        void *buffer = side->buffers[side->slots[i]], *mapped;
        if (!side->tensors[i].data) continue;
        CALL("crash", LockTensorBuffer, buffer, &mapped, FOR_READING);
        memcpy(side->tensors[i].data, mapped, tensor_bytes(&side->tensors[i]));
        CALL("crash", UnlockTensorBuffer, buffer);
        if (on(OPENCL) && !model->has_run) gpu_check_written(&side->tensors[i]);
    }
    model->has_run = true;
    *count = side->count;
    return side->tensors;
}

static void observe(Model *model, Effect *effect) {
    effect->backend = model->backend;
    effect->threads = model->threads;
    if (on(OPENCL)) effect->cpu_op_share = gpu_cpu_op_share();
    effect->preparing_ns = model->preparing_ns;
}

static void collect_profile(Model *model, bool measured) { profile_round(model->profile, measured); }

static void print_profile(Model *model) { profile_print(model->profile); }

static void close_side(Side *side) {
    for (size_t i = 0; i < side->count; i++) {
        litert.DestroyTensorBuffer(side->buffers[i]);
        free(side->tensors[i].data);
    }
    free(side->buffers);
    free(side->slots);
    free(side->tensors);
}

static void close_model(Model *model) {
    if (model->profile) profile_close(model->profile);
    close_side(&model->inputs);
    close_side(&model->outputs);
    litert.DestroyCompiledModel(model->compiled);
    litert.DestroyOptions(model->options);
    litert.DestroyModel(model->file);
    free(model->reshaped_file);
    free(model);
}

const Engine engine = {
    .name = "litert", .backends = BACKENDS, .start = start, .open = open_model, .upload = upload, .run = run,
    .download = download, .observe = observe, .close = close_model, .stop = stop,
    .profile_round = collect_profile, .profile_end = print_profile,
};
