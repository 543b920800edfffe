/* ONNX Runtime, loaded with dlopen. */
#include "api.h"
#include "core/engine.h"
#include "core/lines.h"
#include "core/process.h"
#include "core/support.h"
#include "providers.h"

struct Model {
    void *session;
    Placement *placement; /* NULL on the CPU */
    int threads;
    size_t input_count, output_count;
    char **input_names, **output_names;
    void **input_values, **output_values;
    size_t *output_capacities;
    Tensor *inputs, *outputs; /* an input's data is its value's */
};

static const int ELEMENT_TYPES[DTYPE_COUNT] = {
    [FLOAT32] = 1, [UINT8] = 2, [INT8] = 3,     [UINT16] = 4,   [INT16] = 5,   [INT32] = 6,
    [INT64] = 7,   [BOOL8] = 9, [FLOAT16] = 10, [FLOAT64] = 11, [UINT32] = 12, [UINT64] = 13,
};
static const char *const SWITCH[] = {"false", "true", NULL};

Ort ort;
static const Settings *settings;
static void *library, *env, *allocator;

void check(void *status, const char *cause) {
    if (!status) return;
    const char *message = ort.GetErrorMessage(status);
    if (strstr(message, "bad_alloc") || strstr(message, "Failed to allocate")) cause = "out_of_memory";
    else if (strstr(message, "IR version") || strstr(message, "official support for domain")) cause = "model_version";
    else if (ort.GetErrorCode(status) == ORT_NOT_IMPLEMENTED || strstr(message, "is not a registered function/op") ||
             strstr(message, "No Op registered"))
        cause = "unsupported_op";
    fail(cause, "ONNX Runtime: %s", message);
}

static const char *start(const Settings *given) {
    settings = given;
    setenv("ORT_DISABLE_TELEMETRY", "1", 1); /* the call below does not stop it from writing a device id */
    library = dlopen(settings->library ? settings->library : "libonnxruntime.so", RTLD_NOW | RTLD_LOCAL);
    if (!library) fail("missing_library", "Cannot load ONNX Runtime: %s", dlerror());
    const OrtBase *(*get_base)(void) = dlsym(library, "OrtGetApiBase");
    if (!get_base) fail("missing_library", "The library is not ONNX Runtime: it lacks OrtGetApiBase.");
    const char *version = get_base()->GetVersionString();
    void *const *table = get_base()->GetApi(ORT_API_VERSION);
    if (!table) fail("missing_library", "ONNX Runtime %s is older than 1.%d.", version, ORT_API_VERSION);
#define LOAD(position, result, name, parameters) ort.name = table[position];
    ORT_FUNCTIONS(LOAD)
    /* Asked for a version that it lacks, it would print an error. */
    bool is_later = strncmp(version, "1.", 2) != 0 || strtol(version + 2, NULL, 10) >= ORT_LATER_API_VERSION;
    if (is_later && (table = get_base()->GetApi(ORT_LATER_API_VERSION))) {
        ORT_LATER_FUNCTIONS(LOAD)
    }
    env = provider_start(settings, library);
    check(ort.DisableTelemetryEvents(env), "crash");
    check(ort.GetAllocatorWithDefaultOptions(&allocator), "crash");
    return version;
}

static void stop(void) { ort.ReleaseEnv(env); }

static void apply_option(void *options, const Option *option) {
    static const char *const LEVELS[] = {"none", "basic", "extended", "all", NULL};
    static const char *const MODES[] = {"sequential", "parallel", NULL};
    static const int LEVEL_NUMBERS[] = {0, 1, 2, 99};
    const char *key = option->key;
    void *status = NULL;
    if (strcmp(key, "graph_optimization") == 0)
        status = ort.SetSessionGraphOptimizationLevel(options, LEVEL_NUMBERS[option_choice(option, LEVELS)]);
    else if (strcmp(key, "execution_mode") == 0)
        status = ort.SetSessionExecutionMode(options, option_choice(option, MODES));
    else if (strcmp(key, "inter_op_threads") == 0)
        status = ort.SetInterOpNumThreads(options, (int)whole_number(key, option->value, 1, 1024));
    else if (strcmp(key, "memory_arena") == 0)
        status = option_choice(option, SWITCH) ? NULL : ort.DisableCpuMemArena(options);
    else if (strcmp(key, "memory_pattern") == 0)
        status = option_choice(option, SWITCH) ? NULL : ort.DisableMemPattern(options);
    else if (option_under(option, "session.") || option_under(option, "optimization.") ||
             option_under(option, "mlas.") || option_under(option, "ep."))
        status = ort.AddSessionConfigEntry(options, key, option->value);
    else if (strcmp(key, "provider") != 0 && !option_under(option, "provider."))
        fail("usage", "ONNX Runtime has no option '%s'.", key);
    check(status, "usage");
}

static void create_session(Model *model, const char *path, const Tensor *inputs, size_t count) {
    static Threads before;
    static int opened;
    void *options;
    check(ort.CreateSessionOptions(&options), "crash");
    check(ort.SetIntraOpNumThreads(options, provider->has_pool ? 1 : settings->threads), "crash");
    for (size_t i = 0; i < settings->option_count; i++) apply_option(options, &settings->options[i]);
    char prefix[32]; /* the runtime adds the time, which two models may share */
    snprintf(prefix, sizeof prefix, "profile-%d", opened++);
    if (settings->profile) check(ort.EnableProfiling(options, prefix), "crash");
    list_threads(&before);
    if (provider->add) model->placement = placement_open(env, path, inputs, count, options, &model->session);
    else check(ort.CreateSession(env, path, options, &model->session), "bad_model");
    model->threads = before.count ? 1 + threads_started_since(&before) : 0;
    ort.ReleaseSessionOptions(options);
}

static char *own_name(char *name) {
    char *copy = copy_text(name);
    check(ort.AllocatorFree(allocator, name), "crash");
    return copy;
}

static void create_value(Model *model, size_t index, const Tensor *like) {
    Tensor *input = memcpy(&model->inputs[index], like, sizeof *like);
    void **value = &model->input_values[index];
    if (*value) ort.ReleaseValue(*value);
    check(ort.CreateTensorAsOrtValue(allocator, input->dims, (size_t)input->rank, ELEMENT_TYPES[input->dtype], value),
          "bad_shape");
    check(ort.GetTensorMutableData(*value, &input->data), "bad_shape");
}

/* The session learns of a new shape in its next run, so most of the cost is there. */
static void resize(Model *model, const Tensor *inputs) {
    for (size_t i = 0; i < model->input_count; i++)
        if (!tensor_same_shape(&model->inputs[i], &inputs[i])) create_value(model, i, &inputs[i]);
}

static void create_inputs(Model *model, const Tensor *inputs, size_t count) {
    size_t needed;
    check(ort.SessionGetInputCount(model->session, &needed), "bad_model");
    if (count < needed) fail("bad_shape", "The model has %zu inputs, and was given %zu.", needed, count);
    model->input_count = count;
    model->input_names = allocate(count * sizeof(char *));
    model->input_values = allocate(count * sizeof(void *));
    model->inputs = allocate(count * sizeof(Tensor));
    for (size_t i = 0; i < count; i++) {
        const Tensor *input = &inputs[i];
        char *name = NULL;
        if (!input->name || !*input->name)
            check(ort.SessionGetInputName(model->session, i, allocator, &name), "bad_shape");
        model->input_names[i] = name ? own_name(name) : copy_text(input->name);
        create_value(model, i, input);
    }
}

static Model *open_model(const char *path, const Tensor *inputs, size_t count) {
    Model *model = allocate(sizeof *model);
    create_session(model, path, inputs, count);
    create_inputs(model, inputs, count);
    check(ort.SessionGetOutputCount(model->session, &model->output_count), "bad_model");
    model->output_names = allocate(model->output_count * sizeof(char *));
    model->output_values = allocate(model->output_count * sizeof(void *));
    model->output_capacities = allocate(model->output_count * sizeof(size_t));
    model->outputs = allocate(model->output_count * sizeof(Tensor));
    for (size_t i = 0; i < model->output_count; i++) {
        char *name;
        check(ort.SessionGetOutputName(model->session, i, allocator, &name), "bad_model");
        model->outputs[i].name = model->output_names[i] = own_name(name);
    }
    return model;
}

static void upload(Model *model, size_t index, const void *data) {
    size_t bytes = tensor_bytes(&model->inputs[index]);
    if (bytes) memcpy(model->inputs[index].data, data, bytes);
}

static void release_outputs(Model *model) {
    for (size_t i = 0; i < model->output_count; i++) {
        if (model->output_values[i]) ort.ReleaseValue(model->output_values[i]);
        model->output_values[i] = NULL;
    }
}

/* The runtime makes the outputs anew in each run, as it does for an app, since their shapes may depend on the data. */
static void run(Model *model) {
    release_outputs(model);
    check(ort.Run(model->session, NULL, model->input_names, model->input_values, model->input_count,
                  model->output_names, model->output_count, model->output_values),
          "bad_shape");
}

static void describe(void *value, Tensor *tensor) {
    int is_tensor = 0, type;
    size_t rank;
    void *info;
    tensor->dtype = DTYPE_COUNT;
    tensor->rank = 0;
    if (value) check(ort.IsTensor(value, &is_tensor), "crash");
    if (!is_tensor) return;
    check(ort.GetTensorTypeAndShape(value, &info), "crash");
    check(ort.GetTensorElementType(info, &type), "crash");
    check(ort.GetDimensionsCount(info, &rank), "crash");
    if (rank <= MAX_RANK) {
        check(ort.GetDimensions(info, tensor->dims, rank), "crash");
        tensor->rank = (int)rank;
        tensor->dtype = dtype_numbered(ELEMENT_TYPES, type);
    }
    ort.ReleaseTensorTypeAndShapeInfo(info);
}

static const Tensor *download(Model *model, size_t *count) {
    for (size_t i = 0; i < model->output_count; i++) {
        void *data;
        describe(model->output_values[i], &model->outputs[i]);
        if (model->outputs[i].dtype == DTYPE_COUNT) continue;
        check(ort.GetTensorMutableData(model->output_values[i], &data), "crash");
        tensor_keep(&model->outputs[i], &model->output_capacities[i], data);
    }
    *count = model->output_count;
    return model->outputs;
}

static void examine(Model *model) {
    if (model->placement) placement_examine(model->placement);
}

static Tensor peek(Model *model, size_t output) {
    if (output >= model->output_count) fail("bad_shape", "The model has no output %zu.", output);
    Tensor tensor = {.name = model->output_names[output]};
    describe(model->output_values[output], &tensor);
    if (tensor.dtype == DTYPE_COUNT) fail("bad_shape", "The output %s is not a tensor of numbers.", tensor.name);
    check(ort.GetTensorMutableData(model->output_values[output], &tensor.data), "crash");
    return tensor;
}

static Tensor hand_over(Model *model, size_t output, size_t input) {
    model->inputs[input] = peek(model, output);
    ort.ReleaseValue(model->input_values[input]);
    model->input_values[input] = model->output_values[output];
    model->output_values[output] = NULL;
    return model->inputs[input];
}

static void observe(Model *model, Effect *effect) {
    if (!provider->compiles) effect->threads = model->threads; /* a driver's threads cannot be told from the pool */
    if (model->placement) placement_observe(model->placement, effect);
    else effect->backend = "cpu";
}

static void print_profile(Model *model) {
    char *path;
    check(ort.SessionEndProfiling(model->session, allocator, &path), "crash");
    line_begin("trace");
    line_text("file", path);
    line_end();
    check(ort.AllocatorFree(allocator, path), "crash");
}

static void close_model(Model *model) {
    release_outputs(model);
    for (size_t i = 0; i < model->input_count; i++) {
        ort.ReleaseValue(model->input_values[i]);
        free(model->input_names[i]);
    }
    for (size_t i = 0; i < model->output_count; i++) {
        free(model->output_names[i]);
        free(model->outputs[i].data);
    }
    ort.ReleaseSession(model->session);
    if (model->placement) placement_close(model->placement);
    void *blocks[] = {model->input_names,   model->input_values,      model->inputs, model->output_names,
                      model->output_values, model->output_capacities, model->outputs};
    for (size_t i = 0; i < COUNT(blocks); i++) free(blocks[i]);
    free(model);
}

const Engine engine = {
    .name = "onnxruntime", .backends = BACKENDS, .start = start, .open = open_model, .upload = upload, .run = run,
    .download = download, .observe = observe, .close = close_model, .stop = stop, .profile_end = print_profile,
    .resize = resize, .examine = examine, .peek = peek, .hand_over = hand_over,
};
