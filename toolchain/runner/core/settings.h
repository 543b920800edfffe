/* The command line, which ../README.md describes. */
#pragma once

#include "reply.h"
#include "tensor.h"

enum { MAX_INPUTS = 1024, MAX_OPTIONS = 64, MAX_CORES = 1024 };
enum { MAX_ROUNDS = 5000000 }; /* their lines stay well within what the host takes from one launch */
enum { LOW = 1, NO_BIND = 3 };

typedef struct {
    const char *key;
    const char *value;
} Option;

/* An output that is fed back as an input. Both are positions: among the model's outputs, and among those given. */
typedef struct {
    size_t output, input;
} Carry;

/* What a runtime computes on. Each engine declares its own. */
typedef struct {
    const char *name;  /* as --backend gives it */
    const char *title; /* as a message gives it */
    int number;        /* the runtime's own for it */
    bool fp16;         /* the default, without --precision */
} Backend;

typedef struct {
    const char *model;    /* exactly one of these two is set */
    const char *pipeline; /* a folder */
    const char *library;  /* the runtime's, for an engine that loads it; NULL for its usual name */
    const char *signature; /* NULL: the model's first */
    const Backend *backend;
    bool fp16;
    int threads;
    int power_mode; /* Paddle Lite's number */
    int cores[MAX_CORES];
    size_t core_count;
    int64_t warmup;
    double warmup_s; /* warm-up also lasts this long */
    int64_t repeats;
    double duration_s; /* 0: run `repeats` rounds */
    double rate_hz;    /* 0: run them back to back */
    const char *kernel_cache;
    bool save_outputs;
    bool profile;
    Tensor inputs[MAX_INPUTS]; /* without data; one set after another */
    const char *input_files[MAX_INPUTS];
    size_t input_count; /* in each set */
    size_t set_count;   /* the rounds cycle through the sets */
    Carry carries[MAX_INPUTS];
    size_t carry_count;
    const char *samples; /* a file of them, which are run in place of any rounds */
    bool generates;      /* the model is a language model, and an input has a role in place of its file */
    const char *prompt;  /* a file: text for an engine that generates by itself, and otherwise int64 tokens */
    int64_t prompt_tokens, new_tokens, context; /* 0: not given */
    size_t logits;                              /* the position of that output */
    int64_t follow[MAX_NEW_TOKENS];             /* these are fed in place of the model's own choices */
    size_t follow_count;
    Option options[MAX_OPTIONS];
    size_t option_count;
} Settings;

void parse_settings(int argc, char **argv, Settings *settings);
const char *power_mode_name(int mode);

/* What follows `prefix` in an option's key, or NULL. */
const char *option_under(const Option *option, const char *prefix);
/* The position of the option's value among `choices`, which ends with NULL. Another value is a usage error. */
int option_choice(const Option *option, const char *const *choices);
int64_t whole_number(const char *name, const char *text, int64_t lowest, int64_t highest);
