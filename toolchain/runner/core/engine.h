/* One runtime, as the runner sees it. A build links one folder of engines/.
 * Several models may be open at once. No call returns an error: see fail(). */
#ifndef DROIDBENCH_ENGINE_H
#define DROIDBENCH_ENGINE_H

#include "settings.h"
#include "tensor.h"

typedef struct Model Model;

/* What took effect. The core fills it with "unknown" before it asks. */
typedef struct {
    const char *backend;    /* NULL: unknown */
    const char *precision;  /* NULL: not observed. What was asked for is no observation. */
    const char *power_mode; /* of a runtime that applies the mode itself */
    int threads;            /* the size of its pool, the caller included; 0: unknown */
    bool count_busy;        /* it has no pool to ask about: report the threads that were seen working */
    double cpu_op_share;    /* negative: unknown */
    bool hides_copies;      /* inputs and outputs cross to the device inside engine_run */
    int64_t preparing_ns;   /* of engine_open's time, what an app would not spend; it is left out of init */
} Effect;

extern const char engine_name[];
extern const bool engine_binds_cores; /* it can apply a power mode itself */

/* Paddle Lite picks its kernels for the core that it takes itself to be on: a big one, unless the mode is low. So it
 * binds itself to little cores. Its own rule would leave one big core on many chips, so it is bound to those. */
static inline bool engine_binds_itself(const Settings *settings) {
    return engine_binds_cores && (!settings->core_count || settings->power_mode == LOW);
}

/* Load the runtime. The core calls this once, before any model is opened, and reads the version that it returns
 * (or NULL) only after: Paddle Lite tells its version through an open model. */
const char *engine_start(const Settings *settings);
void engine_stop(void);

/* Load a model for inputs of these types and shapes, which then never change; their `data` is not read.
 * Every input of the model must be given: by name, or by position where `name` is NULL or empty. */
Model *engine_open(const char *path, const Tensor *inputs, size_t count);

/* Copy in the data of inputs[index], as engine_open was given them. It stays until the next upload. */
void engine_upload(Model *model, size_t index, const void *data);

/* One inference. It returns when the device has finished. */
void engine_run(Model *model);

/* Copy out all outputs, in the model's order. They are the model's, and valid until its next download. */
const Tensor *engine_download(Model *model, size_t *count);

void engine_effect(Model *model, Effect *effect);

/* With --profile, the core calls these after each run and at the end. `measured` is false for a warm-up round. */
void engine_profile_round(Model *model, bool measured);
void engine_profile_end(Model *model);

void engine_close(Model *model);

#endif
