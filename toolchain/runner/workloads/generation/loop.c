#include "loop.h"

#include "core/support.h"

enum { TOKENS, MASK, POSITIONS, HAS_CACHE, ONE, CACHE };
static const char *const ROLES[] = {"tokens", "mask", "positions", "has_cache", "one", "cache", NULL};

struct Loop {
    const Settings *settings;
    Model *model;
    const int64_t *prompt;
    int64_t prompt_length;
    void *row; /* room for any input but a cache */
    int roles[MAX_INPUTS];
    Tensor inputs[MAX_INPUTS];
};

static void put(const Tensor *input, void *row, size_t at, int64_t value) {
    if (input->dtype == INT64) ((int64_t *)row)[at] = value;
    else if (input->dtype == INT32) ((int32_t *)row)[at] = (int32_t)value;
    else if (input->dtype == FLOAT32) ((float *)row)[at] = (float)value;
    else if (input->dtype == BOOL8) ((bool *)row)[at] = value != 0;
    else fail("bad_shape", "The loop cannot feed %s as %s.", input->name, dtype_name(input->dtype));
}

static void feed(Loop *loop, const int64_t *tokens, int64_t count, int64_t past) {
    size_t input_count = loop->settings->input_count;
    for (size_t i = 0; i < input_count; i++) {
        Tensor *input = &loop->inputs[i];
        if (loop->roles[i] <= POSITIONS) input->dims[input->rank - 1] = count + (loop->roles[i] == MASK ? past : 0);
    }
    engine.resize(loop->model, loop->inputs);
    for (size_t i = 0; i < input_count; i++) {
        int role = loop->roles[i];
        if (role == CACHE) continue;
        for (size_t at = 0, length = tensor_elements(&loop->inputs[i]); at < length; at++) {
            int64_t value = role == TOKENS ? tokens[at] : role == POSITIONS ? past + (int64_t)at : 1;
            put(&loop->inputs[i], loop->row, at, role == HAS_CACHE ? past > 0 : value);
        }
        engine.upload(loop->model, i, loop->row);
    }
}

/* A half's bits, as a number that sorts as its value does. */
static float ordered(uint16_t half) {
    int size = half & 0x7fff;
    return size > 0x7c00 ? NAN : (float)(half & 0x8000 ? -size : size);
}

/* The likeliest token after the last position. */
static int64_t choose(Loop *loop, Reply *reply) {
    Tensor logits = engine.peek(loop->model, loop->settings->logits);
    if ((logits.dtype != FLOAT32 && logits.dtype != FLOAT16) || !logits.rank || logits.dims[logits.rank - 1] < 1)
        fail("bad_shape", "The output %s does not hold a score for each token.", logits.name);
    size_t size = (size_t)logits.dims[logits.rank - 1], rows = 1, best = 0; /* a long prompt's are over 2 GiB */
    for (int i = 0; i < logits.rank - 1; i++) rows *= (size_t)logits.dims[i];
    if (!rows) fail("bad_shape", "The output %s is empty.", logits.name);
    float highest = -INFINITY;
    for (size_t i = 0, at = (rows - 1) * size; i < size; i++, at++) {
        float score = logits.dtype == FLOAT32 ? ((float *)logits.data)[at] : ordered(((uint16_t *)logits.data)[at]);
        if (score <= highest) continue;
        if (isnan(score)) reply->doubt = "The model's scores for the next token hold NaN.";
        else highest = score, best = i;
    }
    return (int64_t)best;
}

void loop_generate(Loop *loop, Reply *reply) {
    const Settings *settings = loop->settings;
    memcpy(loop->inputs, settings->inputs, settings->input_count * sizeof(Tensor)); /* the caches are empty again */
    engine.resize(loop->model, loop->inputs);
    int64_t clock_ns = now_ns();
    for (int64_t made = 0; made < settings->new_tokens; made++) {
        const int64_t *fed = made <= (int64_t)settings->follow_count ? settings->follow : reply->ids;
        if (made) feed(loop, &fed[made - 1], 1, loop->prompt_length + made - 1);
        else feed(loop, loop->prompt, loop->prompt_length, 0);
        engine.run(loop->model);
        reply->ids[reply->id_count++] = choose(loop, reply);
        for (const Carry *carry = settings->carries; carry < settings->carries + settings->carry_count; carry++)
            loop->inputs[carry->input] = engine.hand_over(loop->model, carry->output, carry->input);
        int64_t elapsed_ns = now_ns() - clock_ns;
        clock_ns += elapsed_ns;
        if (made) reply->decode_ns += reply->step_ns[reply->step_count++] = elapsed_ns;
        else reply->first_token_ns = reply->prefill_ns = elapsed_ns;
    }
    reply->prompt_tokens = loop->prompt_length;
    reply->generated_tokens = settings->new_tokens;
    reply->decode_steps = settings->new_tokens - 1;
}

Loop *loop_open(const Settings *settings, const int64_t *prompt, size_t length, Model **model) {
    if (!engine.resize || !engine.peek || !engine.hand_over)
        fail("usage", "The %s engine cannot generate.", engine.name);
    if (!length) fail("bad_shape", "The prompt has no tokens.");
    Loop *loop = allocate(sizeof *loop);
    loop->settings = settings;
    loop->prompt = prompt;
    loop->prompt_length = (int64_t)length;
    loop->row = allocate((length + (size_t)settings->new_tokens) * sizeof(int64_t));
    for (size_t i = 0; i < settings->input_count; i++) {
        const Tensor *input = &settings->inputs[i];
        int role = loop->roles[i] = option_choice(&(Option){input->name, settings->input_files[i]}, ROLES);
        bool is_row = input->rank == 1 || (input->rank == 2 && input->dims[0] == 1);
        if (role <= POSITIONS ? !is_row : tensor_elements(input) != (role == CACHE ? 0 : 1))
            fail("usage", "The input '%s' has no shape for the role %s.", input->name, ROLES[role]);
    }
    for (size_t i = 0; i < settings->carry_count; i++)
        if (loop->roles[settings->carries[i].input] != CACHE) fail("usage", "--carry feeds a cache alone.");
    *model = loop->model = engine.open(settings->model, settings->inputs, settings->input_count);
    return loop;
}

void loop_close(Loop *loop) {
    free(loop->row);
    free(loop);
}
