/* A pipeline's tensors, by number. Their memory is taken in the first round, when the models' shapes become known. */
#pragma once

#include "core/workload.h"
#include "program.h"

typedef struct {
    void *memory;
    size_t capacity;
} Buffer;

typedef struct {
    Tensor tensors[MAX_TENSORS]; /* `data` is the buffer's, or lent by a model */
    Buffer buffers[MAX_TENSORS];
    bool written[MAX_TENSORS];
    Buffer scratch; /* for the step that is running */
    size_t total_bytes;
    const Stage *stage; /* the innermost one that is running, for messages */
} Store;

/* Fail as bad_shape, naming the step, its line, and what it takes and was given. */
void refuse_tensor(const Store *store, const Tensor *given, const char *wanted) __attribute__((noreturn));

/* A tensor that an earlier step has written. */
const Tensor *store_operand(const Store *store, int id);
/* Give a tensor this type and shape, and return its memory. */
void *store_result(Store *store, int id, DType dtype, int rank, const int64_t *dims);
/* Let a tensor stand for one that its owner keeps. */
void store_lend(Store *store, int id, const Tensor *tensor);
void *store_scratch(Store *store, size_t bytes);
void store_free(Store *store);
