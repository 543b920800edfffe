/* The highest few of many scores. Of equal ones, the lower index wins. */
#pragma once

#include "core/libc.h"

typedef struct {
    float score;
    int32_t index;
} Scored;

typedef struct {
    Scored *items; /* a heap with the worst on top, until best_sort */
    int capacity;
    int count;
} Best;

void best_insert(Best *best, Scored item);

/* Offer the scores in the order of their indexes. */
static inline void best_offer(Best *best, float score, int32_t index) {
    if (best->count < best->capacity || score > best->items[0].score) best_insert(best, (Scored){score, index});
}

/* Put the items in order, the best first. */
void best_sort(Best *best);
