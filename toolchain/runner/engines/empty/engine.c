/* An engine that does nothing, for measuring and testing the runner itself. Its outputs are its inputs. */
#include "core/engine.h"
#include "core/support.h"

struct Model {
    size_t count;
    Tensor tensors[];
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

static Model *open_model(const char *path, const Tensor *inputs, size_t count) {
    (void)path;
    Model *model = allocate(sizeof(Model) + count * sizeof(Tensor));
    model->count = count;
    for (size_t i = 0; i < count; i++) {
        model->tensors[i] = inputs[i];
        model->tensors[i].data = allocate(tensor_bytes(&inputs[i]));
    }
    return model;
}

static void upload(Model *model, size_t index, const void *data) {
    memcpy(model->tensors[index].data, data, tensor_bytes(&model->tensors[index]));
}

static void run(Model *model) {
    (void)model;
    if (!busy_ns) return;
    for (int64_t end_ns = now_ns() + busy_ns; now_ns() < end_ns;) continue;
}

static const Tensor *download(Model *model, size_t *count) {
    *count = model->count;
    return model->tensors;
}

static void observe(Model *model, Effect *effect) {
    (void)model;
    effect->backend = "cpu";
    effect->count_busy = true;
}

static void close_model(Model *model) {
    for (size_t i = 0; i < model->count; i++) free(model->tensors[i].data);
    free(model);
}

const Engine engine = {
    .name = "empty", .backends = BACKENDS, .start = start, .open = open_model, .upload = upload, .run = run,
    .download = download, .observe = observe, .close = close_model,
};
