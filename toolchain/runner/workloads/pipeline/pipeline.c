/* The workload of --pipeline: load what pipeline.txt declares, and carry out its instructions in every round. */
#include "centernet.h"
#include "steps.h"

typedef struct {
    Tensor inputs[MAX_OPERANDS];
    int input_count;
    const char *file;
    const Line *run; /* the first instruction that runs it */
    bool shared;     /* several steps run it, so each copies its outputs before the next overwrites them */
} Loaded;

typedef struct {
    Workload workload;
    Program program;
    Store store;
    Model *models[MAX_MODELS];
    Loaded loaded[MAX_MODELS];
    const Line *decoders[MAX_DECODERS];
    Gpu *gpu;
    Tensor outputs[MAX_OPERANDS + 1];
} Pipeline;

static char *path_in(const char *folder, const char *name) {
    size_t size = strlen(folder) + strlen(name) + 2;
    char *path = allocate(size);
    snprintf(path, size, "%s/%s", folder, name);
    return path;
}

static Tensor declared_tensor(const Line *line) {
    Tensor tensor = {.name = line->texts[1], .dtype = dtype_named(line->texts[0]), .rank = line->count - 1};
    for (int i = 0; i < tensor.rank; i++) tensor.dims[i] = line->numbers[i + 1];
    return tensor;
}

static void load_data(Store *store, const Line *line, const char *folder) {
    Tensor tensor = declared_tensor(line);
    size_t bytes = tensor_bytes(&tensor), size = 0;
    char *path = path_in(folder, line->texts[1]), *data = read_file(path, bytes, "bad_shape", &size);
    if (size != bytes) fail("bad_shape", "%s has %zu bytes, and its shape needs %zu", path, size, bytes);
    memcpy(store_result(store, line->numbers[0], tensor.dtype, tensor.rank, tensor.dims), data, bytes);
    free(data);
    free(path);
}

static void run_model(Pipeline *self, const Line *line) {
    Store *store = &self->store;
    Model *model = self->models[line->numbers[0]];
    const Loaded *loaded = &self->loaded[line->numbers[0]];
    const int32_t *inputs = line->numbers + 1, *results = inputs + loaded->input_count;
    for (int i = 0; i < loaded->input_count; i++) {
        const Tensor *input = store_operand(store, inputs[i]);
        if (!same_form(input, &loaded->inputs[i])) refuse_tensor(store, input, "the input that its model declares");
        engine.upload(model, (size_t)i, input->data);
    }
    engine.run(model);
    size_t count = 0, wanted = (size_t)(line->count - 1 - loaded->input_count);
    const Tensor *outputs = engine.download(model, &count);
    if (count != wanted) {
        fail("bad_model", "%s: the model gave %zu outputs, and its file lists %zu", store->stage->source, count,
             wanted);
    }
    for (size_t i = 0; i < count; i++) {
        const Tensor *output = &outputs[i];
        if (loaded->shared && output->data) {
            void *copy = store_result(store, results[i], output->dtype, output->rank, output->dims);
            memcpy(copy, output->data, tensor_bytes(output));
        } else {
            store_lend(store, results[i], output);
        }
    }
}

static void carry_out(Pipeline *self, const Line *line) {
    Store *store = &self->store;
    switch (line->word) {
    case WORD_COPY: step_copy(store, line); break;
    case WORD_RESIZE: step_resize(store, line); break;
    case WORD_CROP: step_crop(store, line); break;
    case WORD_NORMALIZE: step_normalize(store, line); break;
    case WORD_CHW: step_chw(store, line); break;
    case WORD_STACK: step_stack(store, line); break;
    case WORD_RUN: run_model(self, line); break;
    case WORD_TOPK: step_top_k(store, line); break;
    case WORD_CTC: step_ctc(store, line); break;
    case WORD_DECODE: centernet_decode(store, self->decoders[line->numbers[0]]); break;
    case WORD_UPLOAD: gpu_upload(self->gpu, store, self->decoders[line->numbers[0]]); break;
    case WORD_KERNEL: gpu_kernel(self->gpu, self->decoders[line->numbers[0]]); break;
    case WORD_DOWNLOAD: gpu_download(self->gpu, store, self->decoders[line->numbers[0]]); break;
    default: break;
    }
}

/* A stage begins at the clock's last reading, so no time falls between two stages and the outermost is the round. */
static int64_t pipeline_round(Workload *workload, int64_t *clock_ns) {
    Pipeline *self = (Pipeline *)workload;
    struct { Stage *stage; int64_t start_ns; } running[MAX_LEVELS];
    int64_t start_ns = *clock_ns;
    Stage *next = workload->stages;
    int level = 0;
    for (size_t i = self->program.first_instruction; i < self->program.line_count; i++) {
        const Line *line = &self->program.lines[i];
        if (line->word == WORD_BEGIN) {
            running[level].stage = next++;
            running[level++].start_ns = *clock_ns;
        } else if (line->word == WORD_END) {
            level--;
            *clock_ns = now_ns();
            running[level].stage->total_ns += *clock_ns - running[level].start_ns;
        } else {
            self->store.stage = running[level - 1].stage;
            carry_out(self, line);
        }
    }
    return *clock_ns - start_ns;
}

/* Top-k and decoding drop NaNs, and would hide a broken model: the first result that has any is reported too. */
static const Tensor *hidden_nans(const Pipeline *self, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (tensor_nan_count(&self->outputs[i])) return NULL;
    }
    for (int id = 0; id < MAX_TENSORS; id++) {
        if (self->store.written[id] && tensor_nan_count(&self->store.tensors[id])) return &self->store.tensors[id];
    }
    return NULL;
}

static const Tensor *pipeline_outputs(Workload *workload, size_t *count) {
    Pipeline *self = (Pipeline *)workload;
    /* The host's reference run uses the same driver, so only here can a wrong kernel be seen. */
    for (size_t i = 0; i < MAX_DECODERS && self->decoders[i]; i++) {
        if (self->decoders[i]->numbers[1]) centernet_verify(&self->store, self->decoders[i]);
    }
    *count = 0;
    for (size_t i = 0; i < self->program.first_instruction; i++) {
        const Line *line = &self->program.lines[i];
        if (line->word != WORD_OUTPUT || !self->store.written[line->numbers[0]]) continue;
        self->outputs[*count] = self->store.tensors[line->numbers[0]];
        self->outputs[(*count)++].name = line->texts[0];
    }
    const Tensor *broken = hidden_nans(self, *count);
    if (broken) {
        self->outputs[*count] = *broken;
        self->outputs[(*count)++].name = "a model's output";
    }
    return self->outputs;
}

static void pipeline_close(Workload *workload) {
    Pipeline *self = (Pipeline *)workload;
    if (self->gpu) gpu_close(self->gpu);
    for (size_t i = 0; i < workload->model_count; i++) engine.close(self->models[i]);
    store_free(&self->store);
    program_free(&self->program);
    free(workload->stages);
    free(self);
}

static void take_in(Pipeline *self, const Line *line, const char *folder, int *level) {
    Workload *workload = &self->workload;
    bool of_model = line->word == WORD_MODEL || line->word == WORD_INPUT || line->word == WORD_RUN;
    Loaded *loaded = of_model ? &self->loaded[line->numbers[0]] : NULL;
    switch (line->word) {
    case WORD_DATA:
        workload->preparing_ns -= now_ns();
        load_data(&self->store, line, folder);
        workload->preparing_ns += now_ns();
        break;
    case WORD_MODEL:
        loaded->file = line->texts[0];
        workload->model_count++;
        break;
    case WORD_INPUT: loaded->inputs[loaded->input_count++] = declared_tensor(line); break;
    case WORD_DECODER:
        self->decoders[line->numbers[0]] = line;
        if (line->numbers[1] && !self->gpu) self->gpu = gpu_open();
        break;
    case WORD_BEGIN:
        workload->stages[workload->stage_count++] =
            (Stage){.name = line->texts[0], .source = line->texts[1], .level = ++*level};
        break;
    case WORD_END: --*level; break;
    case WORD_RUN:
        if (!loaded->run) loaded->run = line;
        for (int i = 1 + loaded->input_count; i < line->count; i++) {
            loaded->shared |= line->numbers[i] != loaded->run->numbers[i];
        }
        break;
    default: break;
    }
}

Workload *pipeline_open(const Settings *settings) {
    Pipeline *self = allocate(sizeof *self);
    char *path = path_in(settings->pipeline, "pipeline.txt");
    program_read(path, &self->program);
    free(path);
    self->workload = (Workload){
        .round = pipeline_round,
        .outputs = pipeline_outputs,
        .close = pipeline_close,
        .stages = allocate(self->program.stage_count * sizeof(Stage)),
        .models = self->models,
    };
    self->store.stage = self->workload.stages;
    int level = 0;
    for (size_t i = 0; i < self->program.line_count; i++) {
        take_in(self, &self->program.lines[i], settings->pipeline, &level);
    }
    for (size_t i = 0; i < self->workload.model_count; i++) {
        path = path_in(settings->pipeline, self->loaded[i].file);
        self->models[i] = engine.open(path, self->loaded[i].inputs, (size_t)self->loaded[i].input_count);
        free(path);
        Effect effect = {0};
        int64_t asking_ns = now_ns();
        engine.observe(self->models[i], &effect);
        self->workload.preparing_ns += effect.preparing_ns + now_ns() - asking_ns;
    }
    return &self->workload;
}
