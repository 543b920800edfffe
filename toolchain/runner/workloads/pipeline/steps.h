/* The steps that keep no state. Each checks its operands, since a model's shapes are known only once it has run. */
#pragma once

#include "store.h"

/* images.c */
void step_copy(Store *store, const Line *line);
void step_resize(Store *store, const Line *line);
void step_crop(Store *store, const Line *line);
void step_normalize(Store *store, const Line *line);
void step_chw(Store *store, const Line *line);
void step_stack(Store *store, const Line *line);

/* scores.c */
void step_top_k(Store *store, const Line *line);
void step_ctc(Store *store, const Line *line);

static inline bool same_form(const Tensor *one, const Tensor *other) {
    bool same = one->dtype == other->dtype && one->rank == other->rank;
    for (int i = 0; same && i < one->rank; i++) same = one->dims[i] == other->dims[i];
    return same;
}
