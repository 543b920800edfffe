/* One model. A round uploads the inputs, runs and downloads the outputs; its latency is the run alone.
 * Where the inputs' shapes change, the round begins with a resize, which is part of its latency. */
#include "core/workload.h"

enum { RESIZE, UPLOAD, FORWARD, DOWNLOAD, STAGE_COUNT };

typedef struct {
    Workload base;
    Stage stages[STAGE_COUNT];
    const Settings *settings;
    Model *model;
    size_t input_count;
    Tensor *given;         /* every set of inputs, with its data */
    Tensor *fed;           /* this round's */
    Tensor *held;          /* the shapes that the model has now */
    const Tensor *carried; /* the last round's outputs; NULL after a restart */
    size_t set;            /* the next round's */
    int64_t age;           /* rounds since the state was as given */
    bool can_resize, grows, is_warm;
} Single;

static void upload(Single *single, const Tensor *inputs) {
    for (size_t i = 0; i < single->input_count; i++) engine.upload(single->model, i, inputs[i].data);
}

static int64_t round_with_copies(Workload *self, int64_t *clock_ns) {
    Single *single = (Single *)self;
    upload(single, single->given);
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

static void allow_resizes(Single *single) {
    if (!single->can_resize)
        fail("bad_shape", "On %s, the %s engine cannot change an input's shape between rounds.",
             single->settings->backend->name, engine.name);
    single->base.stages = single->stages;
    single->base.stage_count = STAGE_COUNT;
}

/* Returns whether any shape is new. */
static bool choose_inputs(Single *single) {
    const Settings *settings = single->settings;
    /* A long warm-up takes a growing state no further than the measured rounds will. */
    if (single->grows && !single->is_warm && single->age++ % settings->repeats == 0) single->carried = NULL;
    memcpy(single->fed, single->given + single->set * single->input_count, single->input_count * sizeof(Tensor));
    if (++single->set == settings->set_count) single->set = 0;
    for (size_t i = 0; single->carried && i < settings->carry_count; i++)
        single->fed[settings->carries[i].input] = single->carried[settings->carries[i].output];
    bool changed = false;
    for (size_t i = 0; i < single->input_count; i++) {
        changed |= !tensor_same_shape(&single->fed[i], &single->held[i]);
        single->held[i] = single->fed[i];
    }
    return changed;
}

static void check_carry(Single *single, const Carry *carry, size_t output_count) {
    if (carry->output >= output_count)
        fail("bad_shape", "The model has %zu outputs, so output %zu cannot be carried.", output_count, carry->output);
    const Tensor *output = &single->carried[carry->output], *input = &single->fed[carry->input];
    if (output->dtype == input->dtype && tensor_same_shape(output, input)) return;
    if (output->dtype != input->dtype || output->rank != input->rank)
        fail("bad_shape", "The output '%s' is %s, %s, and cannot be carried into an input that is %s, %s.",
             output->name, dtype_name(output->dtype), tensor_shape_text(output).text, dtype_name(input->dtype),
             tensor_shape_text(input).text);
    if (single->settings->duration_s > 0)
        fail("bad_shape", "The carried output '%s' grows from %s to %s, so it cannot be run for a duration.",
             output->name, tensor_shape_text(input).text, tensor_shape_text(output).text);
    allow_resizes(single);
    if (!single->grows) single->age = 1;
    single->grows = true;
}

static int64_t round_that_changes(Workload *self, int64_t *clock_ns) {
    Single *single = (Single *)self;
    int64_t latency_ns = 0;
    if (choose_inputs(single)) {
        *clock_ns = now_ns();
        engine.resize(single->model, single->fed);
        latency_ns = stage_lap(&single->stages[RESIZE], clock_ns);
    }
    upload(single, single->fed);
    stage_lap(&single->stages[UPLOAD], clock_ns);
    engine.run(single->model);
    latency_ns += stage_lap(&single->stages[FORWARD], clock_ns);
    size_t count;
    single->carried = engine.download(single->model, &count);
    for (size_t i = 0; i < single->settings->carry_count; i++)
        check_carry(single, &single->settings->carries[i], count);
    stage_lap(&single->stages[DOWNLOAD], clock_ns);
    return latency_ns;
}

static void restart(Workload *self) {
    Single *single = (Single *)self;
    single->set = 0;
    single->carried = NULL;
    single->is_warm = true;
}

static const Tensor *outputs(Workload *self, size_t *count) { return engine.download(((Single *)self)->model, count); }

static void close_single(Workload *self) {
    Single *single = (Single *)self;
    engine.close(single->model);
    for (size_t i = 0; i < single->settings->set_count * single->input_count; i++) free(single->given[i].data);
    free(single->given);
    free(single);
}

static void read_inputs(Single *single) {
    const Settings *settings = single->settings;
    size_t count = single->input_count = settings->input_count, all = settings->set_count * count;
    single->given = allocate((all + 2 * count) * sizeof(Tensor));
    single->fed = single->given + all;
    single->held = memcpy(single->fed + count, settings->inputs, count * sizeof(Tensor));
    for (size_t i = 0; i < all; i++) {
        Tensor *input = memcpy(&single->given[i], &settings->inputs[i], sizeof(Tensor));
        const char *path = settings->input_files[i];
        size_t wanted = tensor_bytes(input), size;
        input->data = read_file(path, wanted, "bad_shape", &size);
        if (size != wanted)
            fail("bad_shape", "The input '%s' needs %zu bytes, and %s has %zu.", input->name, wanted, path, size);
    }
}

Workload *single_open(const Settings *settings) {
    int64_t reading_ns = now_ns();
    Single *single = allocate(sizeof *single);
    single->settings = settings;
    read_inputs(single);
    reading_ns = now_ns() - reading_ns;

    single->model = engine.open(settings->model, settings->inputs, settings->input_count);
    int64_t opened_ns = now_ns();
    Effect effect = {0};
    engine.observe(single->model, &effect);
    bool changes = settings->set_count > 1 || settings->carry_count;
    if (effect.hides_copies) upload(single, single->given);
    single->can_resize = engine.resize && !effect.fixes_shapes;
    single->stages[RESIZE] = (Stage){.name = "resize", .level = 1};
    single->stages[UPLOAD] = (Stage){.name = "upload", .level = 1, .unknown = effect.hides_copies};
    single->stages[FORWARD] = (Stage){.name = "forward", .level = 1};
    single->stages[DOWNLOAD] = (Stage){.name = "download", .level = 1, .unknown = effect.hides_copies};
    single->base = (Workload){
        .round = changes ? round_that_changes : effect.hides_copies ? round_without_copies : round_with_copies,
        .outputs = outputs,
        .close = close_single,
        .restart = changes ? restart : NULL,
        .stages = single->stages + UPLOAD,
        .stage_count = STAGE_COUNT - UPLOAD,
        .models = &single->model,
        .model_count = 1,
        .preparing_ns = reading_ns + effect.preparing_ns + now_ns() - opened_ns,
    };
    for (size_t i = 0; i < settings->set_count * settings->input_count; i++)
        if (!tensor_same_shape(&single->given[i], &single->given[i % settings->input_count])) allow_resizes(single);
    return &single->base;
}
