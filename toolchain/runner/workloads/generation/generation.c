/* A language model. A round is one request from an empty cache; its latency is the prefill and all the steps. */
#include "core/lines.h"
#include "core/workload.h"
#include "loop.h"

enum { MAX_PROMPT_BYTES = 64 << 20 };
enum { FIRST_TOKEN, PREFILL, DECODE, METRIC_COUNT };
static const char *const METRICS[] = {"first_token_ms", "prefill_tokens_per_s", "decode_tokens_per_s"};

typedef struct {
    double metrics[METRIC_COUNT]; /* 0: unknown */
    int64_t generated_tokens;
} Request;

typedef struct {
    Workload base;
    Model *model;
    Loop *loop; /* NULL where the engine generates by itself */
    char *prompt;
    Request *requests; /* warm-up included */
    size_t count, room;
    Reply reply;
} Generation;

static double per_second(int64_t count, int64_t time_ns) {
    return time_ns > 0 ? 1e9 * (double)count / (double)time_ns : 0;
}

static int64_t one_request(Workload *self, int64_t *clock_ns) {
    Generation *generation = (Generation *)self;
    Reply *reply = &generation->reply;
    const char *doubt = reply->doubt;
    memset(reply, 0, offsetof(Reply, ids));
    if (generation->loop) loop_generate(generation->loop, reply);
    else engine.generate(generation->model, generation->prompt, reply);
    if (doubt) reply->doubt = doubt;

    if (generation->count == generation->room) {
        generation->room = 2 * generation->room + 1024;
        generation->requests = realloc(generation->requests, generation->room * sizeof(Request));
        if (!generation->requests) fail("out_of_memory", "Cannot keep the times of %zu requests.", generation->room);
    }
    generation->requests[generation->count++] = (Request){
        .metrics[FIRST_TOKEN] = (double)reply->first_token_ns / 1e6,
        .metrics[PREFILL] = per_second(reply->prompt_tokens, reply->prefill_ns),
        .metrics[DECODE] = per_second(reply->decode_steps, reply->decode_ns),
        .generated_tokens = reply->generated_tokens,
    };
    *clock_ns = now_ns();
    return reply->prefill_ns + reply->decode_ns;
}

/* Nothing, unless every round has it. */
static void print_metric(int metric, const Request *requests, size_t count) {
    double *values = allocate(count * sizeof(double));
    size_t known = 0;
    while (known < count && (values[known] = requests[known].metrics[metric]) > 0) known++;
    if (known == count) {
        line_begin("metric");
        line_text("name", METRICS[metric]);
        line_numbers("values", values, count);
        line_end();
    }
    free(values);
}

static void report(Workload *self, int64_t repeats) {
    Generation *generation = (Generation *)self;
    const Reply *reply = &generation->reply;
    const Request *measured = generation->requests + generation->count - repeats;
    int64_t fewest = reply->generated_tokens;
    for (int64_t i = 0; i < repeats; i++)
        if (measured[i].generated_tokens < fewest) fewest = measured[i].generated_tokens;
    for (int metric = 0; metric < METRIC_COUNT; metric++) print_metric(metric, measured, (size_t)repeats);
    line_begin("tokens");
    line_integer("prompt", reply->prompt_tokens);
    line_integer("generated", fewest);
    line_integers("ids", reply->ids, reply->id_count);
    line_text("text", reply->has_text ? reply->text : NULL);
    line_integers("step_ns", reply->step_ns, reply->step_count);
    line_end();
    if (!reply->doubt) return;
    line_begin("warning");
    line_text("code", "wrong_output");
    line_text("message", reply->doubt);
    line_end();
}

static const Tensor *outputs(Workload *self, size_t *count) {
    (void)self;
    *count = 0;
    return NULL;
}

static void close_generation(Workload *self) {
    Generation *generation = (Generation *)self;
    engine.close(generation->model);
    if (generation->loop) loop_close(generation->loop);
    free(generation->prompt);
    free(generation->requests);
    free(generation);
}

Workload *generation_open(const Settings *settings) {
    if (!settings->prompt || !settings->new_tokens || settings->set_count > 1 || settings->profile)
        fail("usage", "--generate needs --prompt and --new-tokens, and takes no --next-inputs or --profile.");
    int64_t reading_ns = now_ns();
    size_t size;
    Generation *generation = allocate(sizeof *generation);
    generation->prompt = read_file(settings->prompt, MAX_PROMPT_BYTES, "bad_shape", &size);
    reading_ns = now_ns() - reading_ns;

    if (engine.generate) generation->model = engine.open(settings->model, NULL, 0);
    else generation->loop = loop_open(settings, (int64_t *)generation->prompt, size / 8, &generation->model);
    generation->base = (Workload){
        .round = one_request,
        .outputs = outputs,
        .report = report,
        .close = close_generation,
        .models = &generation->model,
        .model_count = 1,
        .preparing_ns = reading_ns,
    };
    return &generation->base;
}
