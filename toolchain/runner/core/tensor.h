/* A dense tensor in the host's memory. */
#pragma once

#include "libc.h"

enum { MAX_RANK = 8 };

typedef enum {
    FLOAT32, FLOAT16, FLOAT64, INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64, BOOL8,
    DTYPE_COUNT /* also stands for a type that has no flat form, such as strings: the tensor then has no data */
} DType;

typedef struct {
    const char *name;
    DType dtype;
    int rank;
    int64_t dims[MAX_RANK];
    void *data;
} Tensor;

const char *dtype_name(DType dtype); /* NumPy's */
DType dtype_named(const char *name); /* DTYPE_COUNT for an unknown name */
/* The position of a runtime's own type number in `numbers`, which lists them in DType's order. */
DType dtype_numbered(const int numbers[DTYPE_COUNT], int number);

/* Both fail as bad_shape on a negative dimension, or past 2 GiB. */
size_t tensor_elements(const Tensor *tensor);
size_t tensor_bytes(const Tensor *tensor);
size_t tensor_nan_count(const Tensor *tensor);

bool tensor_same_shape(const Tensor *left, const Tensor *right);
/* As 1x3x224x224, for a message. */
typedef struct {
    char text[MAX_RANK * 21];
} ShapeText;
ShapeText tensor_shape_text(const Tensor *tensor);

/* Make tensor->data large enough for its shape. What it held is lost if it has to grow. */
void tensor_reserve(Tensor *tensor, size_t *capacity);
/* Copy `from` into tensor->data, which grows if `*capacity` is too small, and so only on the first use. */
void tensor_keep(Tensor *tensor, size_t *capacity, const void *from);
