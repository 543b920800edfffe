/* What one request to a language model came to. The workload zeroes the counts and times before each. */
#pragma once

#include "libc.h"

enum { MAX_NEW_TOKENS = 1 << 15, MAX_REPLY_BYTES = 1 << 19 };

typedef struct {
    int64_t prompt_tokens, generated_tokens;
    int64_t decode_steps;   /* single-token steps: one fewer than the tokens, where the prefill gives the first */
    int64_t prefill_ns;     /* feeding the prompt, without tokenising it */
    int64_t first_token_ns; /* from the prefill's start; 0: unknown */
    int64_t decode_ns;      /* of all the steps */
    const char *doubt;      /* why the output is wrong, or NULL */
    bool has_text;
    size_t id_count, step_count;
    int64_t ids[MAX_NEW_TOKENS];
    int64_t step_ns[MAX_NEW_TOKENS]; /* of the last so many steps */
    char text[MAX_REPLY_BYTES];
} Reply;
