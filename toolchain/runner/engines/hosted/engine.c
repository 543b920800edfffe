/* An engine that lives in the process which loads the runner as a library. toolchain/paddle_wheel_runner.py is one:
 * the paddlelite wheel has no headers, so it can be driven from Python alone. */
#include "core/engine.h"
#include "core/support.h"
#include "engines/paddle/kernels.c" /* a build compiles this folder alone */

/* paddle_wheel_runner.py declares this, and Tensor, too. A function that cannot go on calls hosted_fail. */
typedef struct {
    int (*open)(const char *path, const Tensor *inputs, size_t count, int threads); /* returns the model's number */
    void (*upload)(int model, size_t index, const void *data);
    void (*run)(int model);
    size_t (*download)(int model, const Tensor **outputs); /* they are the host's, until the model's next run */
    void (*resize)(int model, const Tensor *inputs);
    void (*close)(int model);
} Host;

struct Model {
    int number;
    char *path;
    size_t count, *capacities;
    Tensor *outputs;
};

/* The wheel is Paddle Lite without its OpenCL, so it fails there as such a build for a phone does. */
static const Backend BACKENDS[] = {
    {.name = "cpu", .number = PLACE_HOST}, {.name = "opencl", .title = "OpenCL", .number = PLACE_OPENCL}, {0}};

static const Host *host;
static const Settings *settings;

int main(int argc, char **argv);

#define EXPORTED __attribute__((visibility("default")))

EXPORTED int hosted_main(const Host *given, int argc, char **argv) {
    host = given;
    return main(argc, argv);
}

EXPORTED void hosted_fail(const char *cause, const char *message) { fail(cause, "%s", message); }

static const char *start(const Settings *given) {
    settings = given;
    if (settings->backend->number == PLACE_OPENCL) fail("no_opencl", "The paddlelite wheel has no OpenCL runtime.");
    for (size_t i = 0; i < settings->option_count; i++)
        if (!option_under(&settings->options[i], "opencl_"))
            fail("usage", "Paddle Lite has no option '%s'.", settings->options[i].key);
    return NULL;
}

static Model *open_model(const char *path, const Tensor *inputs, size_t count) {
    Model *model = allocate(sizeof *model);
    model->path = copy_text(path);
    model->number = host->open(path, inputs, count, settings->threads);
    return model;
}

static void upload(Model *model, size_t index, const void *data) { host->upload(model->number, index, data); }

static void resize(Model *model, const Tensor *inputs) { host->resize(model->number, inputs); }

static void run(Model *model) { host->run(model->number); }

static const Tensor *download(Model *model, size_t *count) {
    const Tensor *lent;
    *count = host->download(model->number, &lent);
    if (!model->outputs) {
        model->count = *count;
        model->outputs = allocate(*count * sizeof(Tensor));
        model->capacities = allocate(*count * sizeof(size_t));
    }
    for (size_t i = 0; i < model->count; i++) {
        void *kept = model->outputs[i].data;
        model->outputs[i] = lent[i];
        model->outputs[i].data = kept;
        tensor_keep(&model->outputs[i], &model->capacities[i], lent[i].data);
    }
    return model->outputs;
}

static void observe(Model *model, Effect *effect) {
    paddle_kernels_effect(model->path, settings->backend, effect);
    effect->count_busy = true; /* MKL starts threads only for the work that is worth it */
    effect->doubts_resize = true; /* its x86 convolutions keep the first shape, and say nothing */
}

static void close_model(Model *model) {
    for (size_t i = 0; i < model->count; i++) free(model->outputs[i].data);
    host->close(model->number);
    free(model->path);
    free(model->outputs);
    free(model->capacities);
    free(model);
}

const Engine engine = {
    .name = "paddle-lite", .backends = BACKENDS, .start = start, .open = open_model, .upload = upload, .run = run,
    .download = download, .observe = observe, .close = close_model, .resize = resize,
};
