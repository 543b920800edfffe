/* What the core's loop runs in each round: one model or a pipeline. A build compiles all of workloads/. */
#pragma once

#include "engine.h"
#include "support.h"

typedef struct {
    const char *name;
    const char *source; /* FILE:LINE, or NULL */
    int level;          /* the outermost is 1 */
    bool unknown;       /* it cannot be timed apart, and is reported as null */
    int64_t total_ns;   /* the workload adds to it; the core zeroes it after warm-up, and reports the mean of a round */
} Stage;

/* Make this the first member of the implementation's own struct. */
typedef struct Workload Workload;
struct Workload {
    /* Run one round and return its latency. `*clock_ns` is the time now, on entry and again on return, so that one
     * reading of the clock serves two spans. It never prints, and after the first round it allocates only for a
     * change of shape. */
    int64_t (*round)(Workload *self, int64_t *clock_ns);
    /* The last round's results. The core counts their NaNs, describes them and, if asked, saves them. */
    const Tensor *(*outputs)(Workload *self, size_t *count);
    /* Close the models, and free the workload itself. */
    void (*close)(Workload *self);
    /* NULL unless rounds differ from one another. The next round is as the first was: its set of inputs, its state. */
    void (*restart)(Workload *self);
    /* NULL unless the launch is not timed. The core calls it once, in place of all rounds. */
    void (*run_untimed)(Workload *self);
    /* NULL unless it has lines of its own, about the last so many rounds. */
    void (*report)(Workload *self, int64_t repeats);

    Stage *stages; /* in order of execution, each parent before its children */
    size_t stage_count;
    Model **models; /* the open ones, which the core asks what took effect; there may be none */
    size_t model_count;
    int64_t preparing_ns; /* time that opening spent on reading inputs, which is left out of init */
};

/* Add the time since `*clock_ns` to the stage, move the clock on, and return that time. */
static inline int64_t stage_lap(Stage *stage, int64_t *clock_ns) {
    int64_t now = now_ns(), elapsed = now - *clock_ns;
    stage->total_ns += elapsed;
    *clock_ns = now;
    return elapsed;
}

/* The engine has been started. The time that these take is reported as init. */
Workload *single_open(const Settings *settings);
Workload *samples_open(const Settings *settings);
Workload *generation_open(const Settings *settings);
Workload *pipeline_open(const Settings *settings); /* its folder is settings->pipeline */
