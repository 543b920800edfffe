/* LiteRT's CompiledModel API, loaded with dlopen. */
#include "api.h"
#include "core/engine.h"
#include "core/process.h"
#include "core/support.h"

struct Model {
    void *file, *options;
    Sides sides;
    void *changed_file; /* a copy in memory, where LiteRT cannot be given the file as it is */
    uint64_t key;       /* in the kernel cache */
    int64_t preparing_ns;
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
    int status = litert.CreateCompiledModel(environment, model->file, model->options, &model->sides.compiled);
    if (status)
        fail(on(OPENCL) ? "no_opencl" : on(CPU) && !settings->fp16 ? "unsupported_op" : "delegate_failed",
             "LiteRT cannot compile the model for %s (status %d).", settings->backend->title, status);
    /* A GPU driver's threads cannot be told from the pool. */
    if (before.count && on(CPU)) model->threads = 1 + threads_started_since(&before);
}

/* Where the API cannot tell, the backend is unknown, and the host looks for proof in the log. */
static void find_backend(Model *model) {
    const Sides *sides = &model->sides;
    if (on(CPU) ||
        (on(OPENCL) && gpu_prove(sides->compiled, sides->signature_number, sides->inputs.count, sides->outputs.count)))
        model->backend = settings->backend->name;
    if (settings->model && gpu_cpu_op_share() >= 1) /* a pipeline's other models may yet go to the GPU */
        fail("no_opencl", "LiteRT left the model on the CPU: its OpenCL accelerator is missing, or refused the model.");
}

static void load(Model *model, const char *path, const Tensor *inputs, size_t count) {
    size_t size;
    int64_t began_ns = now_ns();
    if (on(OPENCL)) {
        static const char HEADING[] = "droidbench: the next model\n"; /* LiteRT's log does not say of which it speaks */
        if (write(2, HEADING, sizeof HEADING - 1) < 0) fail("crash", "Cannot write to the log.");
        if (settings->kernel_cache) model->key = file_key(path, settings->signature, inputs, count);
        /* LiteRT compiles for the shapes that are saved in the file, and a GPU compiles again after a resize. */
        model->changed_file = file_with_shapes(path, settings->signature, inputs, count, &size);
    } else if (on(CPU)) {
        model->changed_file = file_with_casts(path, settings->signature, &model->sides.free, &size);
        /* Older releases load a dimension of size 0, and refuse to resize to it. */
        for (size_t i = 0; i < count && !model->changed_file; i++)
            if (!tensor_elements(&inputs[i]))
                model->changed_file = file_with_shapes(path, settings->signature, inputs, count, &size);
    }
    model->sides.resized = model->changed_file != NULL;
    model->preparing_ns = now_ns() - began_ns;
    if (model->changed_file)
        CALL("bad_model", CreateModelFromBuffer, environment, model->changed_file, size, &model->file);
    else CALL("bad_model", CreateModelFromFile, environment, path, &model->file);
}

static void find_signature(Model *model) {
    Sides *sides = &model->sides;
    size_t count;
    CALL("bad_model", GetNumModelSignatures, model->file, &count);
    for (; sides->signature_number < count; sides->signature_number++) {
        const char *key;
        CALL("bad_model", GetModelSignature, model->file, sides->signature_number, &sides->signature);
        CALL("bad_model", GetSignatureKey, sides->signature, &key);
        CALL("bad_model", GetSignatureSubgraph, sides->signature, &sides->graph);
        if (!settings->signature || strcmp(key, settings->signature) == 0) return;
    }
    fail("bad_model", "The model has no signature '%s'.", settings->signature ? settings->signature : "");
}

static Model *open_model(const char *path, const Tensor *inputs, size_t count) {
    Model *model = allocate(sizeof *model);
    Sides *sides = &model->sides;
    *sides = (Sides){.environment = environment, .on_gpu = on(OPENCL)};
    load(model, path, inputs, count);
    find_signature(model);
    compile(model);
    sides_open(sides, inputs, count);
    find_backend(model);
    const char *accelerator = on(CPU) ? NULL : settings->backend->name;
    bool resized = sides->resized || settings->set_count > 1 || settings->carry_count; /* or it may yet be */
    if (settings->profile) model->profile = profile_open(sides->compiled, sides->graph, resized, accelerator);
    return model;
}

static void resize(Model *model, const Tensor *inputs) { sides_resize(&model->sides, inputs); }

static void upload(Model *model, size_t index, const void *data) { sides_upload(&model->sides, index, data); }

static void run(Model *model) {
    Sides *sides = &model->sides;
    CALL("crash", RunCompiledModel, sides->compiled, sides->signature_number, sides->inputs.count,
         sides->inputs.buffers, sides->outputs.count, sides->outputs.buffers);
}

static const Tensor *download(Model *model, size_t *count) {
    sides_download(&model->sides);
    *count = model->sides.outputs.count;
    return model->sides.outputs.tensors;
}

static void observe(Model *model, Effect *effect) {
    effect->backend = model->backend;
    effect->threads = model->threads;
    if (on(OPENCL)) effect->cpu_op_share = gpu_cpu_op_share();
    effect->fixes_shapes = !on(CPU); /* it would compile again, and keep the kernels under the first shape's key */
    effect->preparing_ns = model->preparing_ns;
}

static void collect_profile(Model *model, bool measured) { profile_round(model->profile, measured); }

static void print_profile(Model *model) { profile_print(model->profile); }

static void close_model(Model *model) {
    if (model->profile) profile_close(model->profile);
    sides_close(&model->sides);
    litert.DestroyCompiledModel(model->sides.compiled);
    litert.DestroyOptions(model->options);
    litert.DestroyModel(model->file);
    free(model->changed_file);
    free(model);
}

const Engine engine = {
    .name = "litert", .backends = BACKENDS, .start = start, .open = open_model, .upload = upload, .run = run,
    .download = download, .observe = observe, .close = close_model, .stop = stop,
    .has_signatures = true, .resize = resize, .profile_round = collect_profile, .profile_end = print_profile,
};
