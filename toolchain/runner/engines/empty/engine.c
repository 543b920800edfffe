/* An engine that does nothing, for measuring and testing the runner itself. Its outputs are its inputs. */
#include "core/engine.h"
#include "core/support.h"

struct Model {
    size_t count;
    Tensor *inputs, *outputs;
    size_t *capacities; /* the inputs', then the outputs' */
};

static const Backend BACKENDS[] = {{.name = "cpu"}, {0}};
static int64_t busy_ns;

static const char *start(const Settings *settings) {
    for (size_t i = 0; i < settings->option_count; i++) {
        const Option *option = &settings->options[i];
        if (strcmp(option->key, "busy_us") != 0) fail("usage", "The empty engine has no option '%s'.", option->key);
        busy_ns = 1000 * whole_number(option->key, option->value, 0, 1000000);
    }
    return NULL;
}

static void resize(Model *model, const Tensor *inputs) {
    for (size_t i = 0; i < model->count; i++) {
        model->inputs[i].rank = inputs[i].rank;
        memcpy(model->inputs[i].dims, inputs[i].dims, sizeof inputs[i].dims);
    }
}

static Model *open_model(const char *path, const Tensor *inputs, size_t count) {
    (void)path;
    Model *model = allocate(sizeof *model);
    *model = (Model){count, allocate(count * sizeof(Tensor)), allocate(count * sizeof(Tensor)),
                     allocate(2 * count * sizeof(size_t))};
    for (size_t i = 0; i < count; i++) model->inputs[i] = (Tensor){.name = inputs[i].name, .dtype = inputs[i].dtype};
    resize(model, inputs);
    return model;
}

static void upload(Model *model, size_t index, const void *data) {
    tensor_keep(&model->inputs[index], &model->capacities[index], data);
}

static void run(Model *model) {
    (void)model;
    if (!busy_ns) return;
    for (int64_t end_ns = now_ns() + busy_ns; now_ns() < end_ns;) continue;
}

static const Tensor *download(Model *model, size_t *count) {
    for (size_t i = 0; i < model->count; i++) {
        void *kept = model->outputs[i].data;
        model->outputs[i] = model->inputs[i];
        model->outputs[i].data = kept;
        tensor_keep(&model->outputs[i], &model->capacities[model->count + i], model->inputs[i].data);
    }
    *count = model->count;
    return model->outputs;
}

static void observe(Model *model, Effect *effect) {
    (void)model;
    effect->backend = "cpu";
    effect->count_busy = true;
}

static void close_model(Model *model) {
    for (size_t i = 0; i < model->count; i++) free(model->inputs[i].data), free(model->outputs[i].data);
    free(model->inputs);
    free(model->outputs);
    free(model->capacities);
    free(model);
}

const Engine engine = {
    .name = "empty", .backends = BACKENDS, .start = start, .open = open_model, .upload = upload, .run = run,
    .download = download, .observe = observe, .close = close_model, .resize = resize,
};
