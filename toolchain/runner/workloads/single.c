/* One model. A round uploads the inputs, runs and downloads the outputs; its latency is the run alone. */
#include "core/workload.h"

enum { UPLOAD, FORWARD, DOWNLOAD, STAGE_COUNT };

typedef struct {
    Workload base;
    Stage stages[STAGE_COUNT];
    Model *model;
    size_t input_count;
    void *inputs[];
} Single;

static void upload(Single *single) {
    for (size_t i = 0; i < single->input_count; i++) engine.upload(single->model, i, single->inputs[i]);
}

static int64_t round_with_copies(Workload *self, int64_t *clock_ns) {
    Single *single = (Single *)self;
    upload(single);
    stage_lap(&single->stages[UPLOAD], clock_ns);
    engine.run(single->model);
    int64_t latency_ns = stage_lap(&single->stages[FORWARD], clock_ns);
    size_t count;
    engine.download(single->model, &count);
    stage_lap(&single->stages[DOWNLOAD], clock_ns);
    return latency_ns;
}

static int64_t round_without_copies(Workload *self, int64_t *clock_ns) {
    Single *single = (Single *)self;
    *clock_ns = now_ns();
    engine.run(single->model);
    return stage_lap(&single->stages[FORWARD], clock_ns);
}

static const Tensor *outputs(Workload *self, size_t *count) { return engine.download(((Single *)self)->model, count); }

static void close_single(Workload *self) {
    Single *single = (Single *)self;
    engine.close(single->model);
    for (size_t i = 0; i < single->input_count; i++) free(single->inputs[i]);
    free(single);
}

static void *read_input(const Tensor *input, const char *path) {
    size_t wanted = tensor_bytes(input), size;
    void *data = read_file(path, wanted, "bad_shape", &size);
    if (size != wanted)
        fail("bad_shape", "The input '%s' needs %zu bytes, and %s has %zu.", input->name, wanted, path, size);
    return data;
}

Workload *single_open(const Settings *settings) {
    int64_t reading_ns = now_ns();
    Single *single = allocate(sizeof(Single) + settings->input_count * sizeof(void *));
    single->input_count = settings->input_count;
    for (size_t i = 0; i < single->input_count; i++)
        single->inputs[i] = read_input(&settings->inputs[i], settings->input_files[i]);
    reading_ns = now_ns() - reading_ns;

    single->model = engine.open(settings->model, settings->inputs, settings->input_count);
    int64_t opened_ns = now_ns();
    Effect effect = {0};
    engine.observe(single->model, &effect);
    if (effect.hides_copies) upload(single);
    single->stages[UPLOAD] = (Stage){.name = "upload", .level = 1, .unknown = effect.hides_copies};
    single->stages[FORWARD] = (Stage){.name = "forward", .level = 1};
    single->stages[DOWNLOAD] = (Stage){.name = "download", .level = 1, .unknown = effect.hides_copies};
    single->base = (Workload){
        .round = effect.hides_copies ? round_without_copies : round_with_copies,
        .outputs = outputs,
        .close = close_single,
        .stages = single->stages,
        .stage_count = STAGE_COUNT,
        .models = &single->model,
        .model_count = 1,
        .preparing_ns = reading_ns + effect.preparing_ns + now_ns() - opened_ns,
    };
    return &single->base;
}
