/* LiteRT-LM, loaded with dlopen. It generates by itself, and times its own prefill and steps.
 * Its own time to the first token is computed, and its load time counts twice, so neither is asked for. */
#include "api.h"
#include "backends/opencl.h"
#include "core/engine.h"
#include "core/process.h"
#include "core/support.h"

struct Model {
    void *engine, *config;
};

/* One request's stream. Its chunks come on a thread of the runtime's. */
typedef struct {
    Reply *reply;
    int64_t first_ns, last_ns;
    size_t chunks, length;
    char error[512];
    bool ended;
} Stream;

/* No NPU: asked for one that is not there, it runs on the CPU without a word. */
static const Backend BACKENDS[] = {{.name = "cpu"}, {.name = "opencl", .fp16 = true}, {0}};
static const Backend *const CPU = &BACKENDS[0];
static const char *const SWITCH[] = {"false", "true", NULL};

#define DECLARE(result, name, parameters) result(*name) parameters;
static struct {
    LM_FUNCTIONS(DECLARE)
} lm;

static const Settings *settings;
static int ending[2]; /* a pipe, on which the main thread sleeps while the runtime works */

static _Noreturn void refuse(const char *cause, const char *said) {
    if (!said || !*said) said = "it gave no reason.";
    if (strstr(said, "too long") || strstr(said, "context window")) cause = "bad_shape";
    else if (strstr(said, "ailed to allocate") || strstr(said, "bad_alloc")) cause = "out_of_memory";
    fail(cause, "LiteRT-LM: %s", said);
}

static const char *start(const Settings *given) {
    settings = given;
    const char *why;
    const OpenCL *opencl = settings->backend == CPU ? NULL : opencl_load(&why);
    if (settings->backend != CPU && !opencl) fail("no_opencl", "%s", why);
    if (opencl && settings->fp16 && !opencl_has_fp16(opencl))
        fail("no_opencl", "The OpenCL device has no fp16. Try --precision fp32.");
    void *library = dlopen(settings->library ? settings->library : "liblitert-lm.so", RTLD_NOW | RTLD_LOCAL);
    if (!library) fail("missing_library", "Cannot load LiteRT-LM: %s", dlerror());
#define LOAD(result, name, parameters)                                                                                 \
    if (!(lm.name = dlsym(library, "litert_lm_" #name)))                                                               \
        fail("missing_library", "The library is not LiteRT-LM 0.18 or later: it lacks litert_lm_%s.", #name);
    LM_FUNCTIONS(LOAD)
    if (pipe(ending) != 0) fail("crash", "Cannot make a pipe: %s.", strerror(errno));
    return NULL;
}

static void apply_option(void *wanted, const Option *option) {
    if (strcmp(option->key, "max_num_tokens") == 0)
        lm.engine_settings_set_max_num_tokens(wanted, (int)whole_number(option->key, option->value, 2, 1 << 20));
    else if (strcmp(option->key, "speculative_decoding") == 0)
        lm.engine_settings_set_enable_speculative_decoding(wanted, option_choice(option, SWITCH));
    else fail("usage", "LiteRT-LM has no option '%s'.", option->key);
}

static void thread_name(int id, char name[32]) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/comm", id);
    FILE *file = fopen(path, "r");
    if (!file || !fgets(name, 32, file)) *name = 0;
    if (file) fclose(file);
}

/* The runtime names its helpers, and the pool's threads keep the program's name. 0: unknown. */
static int pool_size(const Threads *before) {
    static Threads now;
    char own[32], name[32];
    thread_name(getpid(), own);
    list_threads(&now);
    int named = 0, started = threads_started_since(before);
    for (size_t i = 0; i < now.count; i++) {
        thread_name(now.ids[i], name);
        named += strcmp(name, own) != 0;
    }
    return *own && named && started >= named ? 1 + started - named : 0;
}

static Threads before_opening;

static Model *open_model(const char *path, const Tensor *inputs, size_t count) {
    (void)inputs, (void)count;
    bool on_cpu = settings->backend == CPU;
    void *wanted = lm.engine_settings_create(path, on_cpu ? "cpu" : "gpu", NULL, NULL);
    if (!wanted) refuse("bad_model", lm.get_last_error_message());
    lm.engine_settings_enable_benchmark(wanted); /* it then waits for the device, and passes over an end-of-text */
    lm.engine_settings_set_num_prefill_tokens(wanted, (int)settings->prompt_tokens);
    lm.engine_settings_set_num_decode_tokens(wanted, (int)settings->new_tokens);
    /* By default it writes a file of about the model's size beside the model. */
    lm.engine_settings_set_cache_dir(wanted, settings->kernel_cache ? settings->kernel_cache : ":nocache");
    if (on_cpu) {
        lm.engine_settings_set_num_threads(wanted, settings->threads);
    } else {
        lm.engine_settings_set_activation_data_type(wanted, settings->fp16 ? ACTIVATIONS_FP16 : ACTIVATIONS_FP32);
        lm.engine_settings_set_gpu_wait_for_weight_uploads(wanted, true);
    }
    for (size_t i = 0; i < settings->option_count; i++) apply_option(wanted, &settings->options[i]);

    Model *model = allocate(sizeof *model);
    list_threads(&before_opening);
    if (!(model->engine = lm.engine_create(wanted)))
        refuse(on_cpu ? "bad_model" : "no_opencl", lm.get_last_error_message());
    lm.engine_settings_delete(wanted);

    void *greedy = lm.sampler_params_create(SAMPLER_TOP_P); /* its greedy type is not implemented */
    lm.sampler_params_set_top_k(greedy, 1);
    lm.sampler_params_set_top_p(greedy, 1);
    lm.sampler_params_set_temperature(greedy, 1);
    model->config = lm.session_config_create();
    lm.session_config_set_apply_prompt_template(model->config, false);
    lm.session_config_set_sampler_params(model->config, greedy);
    lm.sampler_params_delete(greedy);
    return model;
}

static void on_chunk(void *context, const void *chunk) {
    int64_t time_ns = now_ns();
    Stream *stream = context;
    Reply *reply = stream->reply;
    const char *text = lm.stream_chunk_get_text(chunk), *error = lm.stream_chunk_get_error(chunk);
    if (text && *text) {
        if (!stream->chunks++) stream->first_ns = time_ns;
        else if (reply->step_count < MAX_NEW_TOKENS) reply->step_ns[reply->step_count++] = time_ns - stream->last_ns;
        stream->last_ns = time_ns;
        size_t length = strlen(text);
        if (stream->length + length < MAX_REPLY_BYTES) memcpy(reply->text + stream->length, text, length + 1);
        stream->length += length;
    }
    /* A full context is no error here: the count of tokens shows it. */
    if (error && !strstr(error, "Max number of tokens")) snprintf(stream->error, sizeof stream->error, "%s", error);
    if (!error && !lm.stream_chunk_is_final(chunk)) return;
    __atomic_store_n(&stream->ended, true, __ATOMIC_RELEASE);
    if (write(ending[1], "", 1) != 1) _exit(1);
}

static int64_t time_ns(int64_t tokens, double per_second) {
    if (tokens < 1 || !(per_second > 0)) fail("no_result", "LiteRT-LM completed no turn.");
    return (int64_t)(1e9 * (double)tokens / per_second);
}

/* It gives text alone, so these are the tokens of that text. */
static void add_ids(Model *model, Reply *reply) {
    void *result = *reply->text ? lm.engine_tokenize(model->engine, reply->text) : NULL;
    if (!result) return;
    const int *ids = lm.tokenize_result_get_tokens(result);
    for (size_t count = lm.tokenize_result_get_num_tokens(result); count-- && reply->id_count < MAX_NEW_TOKENS;)
        reply->ids[reply->id_count++] = *ids++;
    lm.tokenize_result_delete(result);
}

static void generate(Model *model, const char *prompt, Reply *reply) {
    void *session = lm.engine_create_session(model->engine, model->config);
    if (!session) refuse("bad_model", lm.get_last_error_message());
    void *input = lm.input_data_create(INPUT_TEXT, prompt, strlen(prompt));
    if (lm.session_run_prefill(session, &input, 1) != 0) refuse("crash", lm.get_last_error_message());

    Stream stream = {.reply = reply};
    *reply->text = 0;
    int64_t decoding_ns = now_ns();
    if (lm.session_run_decode_async(session, on_chunk, &stream) != 0) refuse("crash", lm.get_last_error_message());
    for (char byte; read(ending[0], &byte, 1) != 1 || !__atomic_load_n(&stream.ended, __ATOMIC_ACQUIRE);) continue;
    if (*stream.error) refuse("crash", stream.error);

    void *info = lm.session_get_benchmark_info(session);
    if (!info) refuse("no_result", lm.get_last_error_message());
    reply->prompt_tokens = lm.benchmark_info_get_prefill_token_count_at(info, 0);
    reply->generated_tokens = reply->decode_steps = lm.benchmark_info_get_decode_token_count_at(info, 0);
    reply->prefill_ns = time_ns(reply->prompt_tokens, lm.benchmark_info_get_prefill_tokens_per_sec_at(info, 0));
    reply->decode_ns = time_ns(reply->decode_steps, lm.benchmark_info_get_decode_tokens_per_sec_at(info, 0));
    if (stream.chunks) reply->first_token_ns = reply->prefill_ns + stream.first_ns - decoding_ns;
    /* Each chunk is held back for a step, so the last gap is none. If some held two tokens, no gap is sure. */
    if (stream.chunks != (size_t)reply->generated_tokens) reply->step_count = 0;
    else if (reply->step_count) reply->step_count--;
    reply->has_text = true;
    lm.benchmark_info_delete(info);
    lm.input_data_delete(input);
    lm.session_delete(session);
    add_ids(model, reply);
    if (settings->context && reply->prompt_tokens + settings->new_tokens > settings->context)
        fail("bad_shape", "The context holds %lld tokens, and the prompt's %lld with %lld new ones do not fit.",
             (long long)settings->context, (long long)reply->prompt_tokens, (long long)settings->new_tokens);
}

/* The host reads the GPU's API from the log. */
static void observe(Model *model, Effect *effect) {
    (void)model;
    if (settings->backend != CPU) return;
    effect->backend = CPU->name;
    effect->threads = pool_size(&before_opening);
}

static void close_model(Model *model) {
    lm.session_config_delete(model->config);
    lm.engine_delete(model->engine);
    free(model);
}

const Engine engine = {
    .name = "litert-lm", .backends = BACKENDS, .start = start, .open = open_model, .generate = generate,
    .observe = observe, .close = close_model,
};
