/* One model over a file of samples, untimed. Only one sample and its outputs are in memory at a time. */
#include "core/lines.h"
#include "core/npy.h"
#include "core/workload.h"

static const char RESULTS[] = "outputs.npys";
enum { PROGRESS_EVERY_NS = 200000000 };

typedef struct {
    Workload base;
    const Settings *settings;
    Model *model;
    bool can_resize;
    FILE *file;
    int64_t done;
    Tensor inputs[MAX_INPUTS];
    size_t capacities[MAX_INPUTS];
} Samples;

/* Returns whether any shape differs from the last sample's. */
static bool read_sample(Samples *self) {
    bool changed = false;
    for (size_t i = 0; i < self->settings->input_count; i++) {
        Tensor *input = &self->inputs[i], before = *input;
        const char *wrong = npy_read(self->file, input, &self->capacities[i]);
        if (wrong)
            fail("bad_shape", "In %s, input %zu of sample %lld %s.", self->settings->samples, i + 1,
                 (long long)self->done + 1, wrong);
        changed |= !tensor_same_shape(input, &before);
    }
    return changed;
}

static bool has_more(FILE *file) {
    int next = fgetc(file);
    return next >= 0 && ungetc(next, file) >= 0;
}

static void reshape(Samples *self) {
    if (self->can_resize) {
        engine.resize(self->model, self->inputs);
        return;
    }
    engine.close(self->model);
    self->model = engine.open(self->settings->model, self->inputs, self->settings->input_count);
}

static void check_written(bool written) {
    if (!written) fail(errno == ENOSPC ? "no_space" : "permission", "Cannot write %s: %s.", RESULTS, strerror(errno));
}

static void print_progress(const Samples *self, const char *file) {
    line_begin("samples");
    line_integer("done", self->done);
    if (file) line_text("file", file);
    line_end();
}

static void run_samples(Workload *workload) {
    Samples *self = (Samples *)workload;
    FILE *results = fopen(RESULTS, "wb");
    check_written(results != NULL);
    fail_on_sample(0);
    for (int64_t due_ns = 0;;) {
        size_t count;
        for (size_t i = 0; i < self->settings->input_count; i++) engine.upload(self->model, i, self->inputs[i].data);
        engine.run(self->model);
        const Tensor *outputs = engine.download(self->model, &count);
        for (size_t i = 0; i < count; i++) check_written(npy_write(results, &outputs[i]));
        self->done++;
        if (!has_more(self->file)) break;
        if (now_ns() >= due_ns) {
            print_progress(self, NULL);
            due_ns = now_ns() + PROGRESS_EVERY_NS;
        }
        fail_on_sample(self->done);
        if (read_sample(self)) reshape(self);
    }
    fail_on_sample(-1);
    check_written(fclose(results) == 0);
    print_progress(self, RESULTS);
}

static const Tensor *outputs(Workload *self, size_t *count) { return engine.download(((Samples *)self)->model, count); }

static void close_samples(Workload *workload) {
    Samples *self = (Samples *)workload;
    engine.close(self->model);
    fclose(self->file);
    for (size_t i = 0; i < self->settings->input_count; i++) free(self->inputs[i].data);
    free(self);
}

Workload *samples_open(const Settings *settings) {
    int64_t reading_ns = now_ns();
    Samples *self = allocate(sizeof *self);
    self->settings = settings;
    self->file = fopen(settings->samples, "rb");
    if (!self->file) fail("bad_shape", "Cannot read %s: %s.", settings->samples, strerror(errno));
    memcpy(self->inputs, settings->inputs, settings->input_count * sizeof(Tensor));
    read_sample(self);
    reading_ns = now_ns() - reading_ns;

    self->model = engine.open(settings->model, self->inputs, settings->input_count);
    Effect effect = {0};
    engine.observe(self->model, &effect);
    self->can_resize = engine.resize && !effect.fixes_shapes && !effect.doubts_resize;
    self->base = (Workload){
        .run_untimed = run_samples,
        .outputs = outputs,
        .close = close_samples,
        .models = &self->model,
        .model_count = 1,
        .preparing_ns = reading_ns + effect.preparing_ns,
    };
    return &self->base;
}
