/* The loop: warm-up rounds, then measured ones, back to back or paced. */
#pragma once

#include "workload.h"

typedef struct {
    int64_t repeats;
    int64_t deadlines; /* with a rate: the frames that fell due */
    int64_t missed;    /* those that were finished late, or never begun */
} Tally;

/* Returns how many rounds it took. */
int64_t run_warmup(Workload *workload, const Settings *settings, int64_t origin_ns);

/* Run the measured rounds, and print all times. Start times count from `origin_ns`. */
Tally run_rounds(Workload *workload, const Settings *settings, int64_t origin_ns);
