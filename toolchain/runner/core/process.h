/* What the operating system says about this process: its threads, their cores, and its memory. */
#pragma once

#include "settings.h"

enum { MAX_TASKS = 2048 };

typedef struct {
    size_t count;
    int ids[MAX_TASKS];
    int64_t cpu_ns[MAX_TASKS];
} Threads;

typedef struct {
    int threads;
    int64_t cores[MAX_CORES]; /* where those threads may run */
    size_t core_count;        /* 0: unknown */
} Workers;

/* Bind every thread to the settings' cores, or fail. Threads that start later inherit this. */
void bind_to_cores(const Settings *settings);
bool is_bound(const Settings *settings);

void list_threads(Threads *threads);

/* Around the one call in which a runtime makes its pool, this counts the pool without the runtime's helpers. */
int threads_started_since(const Threads *before);

/* The main thread, and those that have done a real share of the work since `before`. */
void find_workers(const Threads *before, Workers *workers);

/* Negative: unknown. */
double peak_rss_mb(void);
double swap_mb(void);      /* of this process's memory, what is swapped out now */
double major_faults(void); /* pages that it has had to wait for, from storage or swap */
