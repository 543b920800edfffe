/* One runtime, as the runner sees it. A build links one folder of engines/, which defines `engine`.
 * Several models may be open at once. No call returns an error: see fail(). */
#pragma once

#include "reply.h"
#include "settings.h"
#include "tensor.h"

typedef struct Model Model;

/* What was seen to take effect, never what was asked for. The core fills it with "unknown" before it asks. */
typedef struct {
    const char *backend;    /* NULL: unknown */
    const char *precision;  /* NULL: unknown */
    const char *power_mode; /* of a runtime that applies the mode itself */
    int threads;            /* the size of its pool, the caller included; 0: unknown */
    bool count_busy;        /* it has no pool to ask about: report the threads that were seen working */
    double cpu_op_share;    /* negative: unknown */
    size_t op_count;        /* what that is a share of; 0: unknown */
    bool hides_copies;      /* inputs and outputs cross to the device inside `run` */
    bool fixes_shapes;      /* another shape needs another `open`, although the engine has `resize` */
    bool doubts_resize;     /* outputs are known to go wrong after one, so samples get another `open` */
    int64_t preparing_ns;   /* of `open`'s time, what an app would not spend; it is left out of init */
} Effect;

typedef struct {
    const char *name;
    /* Ends with a NULL name. The first is the default, and the core refuses any that is not here. */
    const Backend *backends;
    bool has_signatures; /* it heeds settings->signature; otherwise the core refuses one */

    /* Load the runtime. The core calls this once, before any model is opened, and reads the version that it returns
     * (or NULL) only after: some runtimes tell their version through an open model. */
    const char *(*start)(const Settings *settings);
    /* Load a model for inputs of these types and shapes; their `data` is not read.
     * Every input of the model must be given: by name, or by position where `name` is NULL or empty. */
    Model *(*open)(const char *path, const Tensor *inputs, size_t count);
    /* Copy in the data of inputs[index], as `open` was given them. It stays until the next upload. */
    void (*upload)(Model *model, size_t index, const void *data);
    /* One inference. It returns when the device has finished. */
    void (*run)(Model *model);
    /* Copy out all outputs, in the model's order. They are the model's, and valid until its next download. */
    const Tensor *(*download)(Model *model, size_t *count);
    void (*observe)(Model *model, Effect *effect);
    void (*close)(Model *model);

    /* The rest may be NULL. */
    void (*stop)(void);
    /* Give the inputs these shapes. They are in `open`'s order, with its types. Upload each again before the next run.
     * What `download` gave stays valid. */
    void (*resize)(Model *model, const Tensor *inputs);
    /* With `resize`, these two allow the plain loop over tokens. Neither copies any data.
     * The last run's output, in the runtime's own memory until the next run. */
    Tensor (*peek)(Model *model, size_t output);
    /* Make that output the input, and return the input as `resize` must now be given it. */
    Tensor (*hand_over)(Model *model, size_t output, size_t input);
    /* For a runtime with a loop of its own: one greedy request from an empty cache, of the settings' lengths.
     * Such an engine may lack upload, run and download. */
    void (*generate)(Model *model, const char *prompt, Reply *reply);
    /* Whether the runtime applies this power mode itself, so that the core must not bind the process. */
    bool (*binds_itself)(const Settings *settings);
    /* After the rounds, and before the last `observe`: find out what would have disturbed them. It may print lines. */
    void (*examine)(Model *model);
    /* With --profile, the core calls these after each run and at the end. `measured` is false for a warm-up round. */
    void (*profile_round)(Model *model, bool measured);
    void (*profile_end)(Model *model);
} Engine;

extern const Engine engine;
