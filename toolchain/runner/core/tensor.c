#include "tensor.h"

#include "support.h"

#define MAX_BYTES ((int64_t)INT32_MAX)

static const struct {
    const char *name;
    size_t size;
} TYPES[DTYPE_COUNT + 1] = {
    [FLOAT32] = {"float32", 4}, [FLOAT16] = {"float16", 2}, [FLOAT64] = {"float64", 8}, [INT8] = {"int8", 1},
    [UINT8] = {"uint8", 1},     [INT16] = {"int16", 2},     [UINT16] = {"uint16", 2},   [INT32] = {"int32", 4},
    [UINT32] = {"uint32", 4},   [INT64] = {"int64", 8},     [UINT64] = {"uint64", 8},   [BOOL8] = {"bool", 1},
    [DTYPE_COUNT] = {"object", 0},
};

const char *dtype_name(DType dtype) { return TYPES[dtype].name; }

DType dtype_named(const char *name) {
    int dtype = 0;
    while (dtype < DTYPE_COUNT && strcmp(TYPES[dtype].name, name) != 0) dtype++;
    return (DType)dtype;
}

DType dtype_numbered(const int numbers[DTYPE_COUNT], int number) {
    int dtype = 0;
    while (dtype < DTYPE_COUNT && numbers[dtype] != number) dtype++;
    return (DType)dtype;
}

size_t tensor_elements(const Tensor *tensor) {
    int64_t count = 1, size = (int64_t)TYPES[tensor->dtype].size;
    for (int i = 0; i < tensor->rank; i++) {
        int64_t dim = tensor->dims[i];
        if (dim < 0 || dim > MAX_BYTES || (count *= dim) > MAX_BYTES || count * size > MAX_BYTES)
            fail("bad_shape", "The tensor '%s' has a negative dimension, or is over 2 GiB.",
                 tensor->name ? tensor->name : "");
    }
    return (size_t)count;
}

size_t tensor_bytes(const Tensor *tensor) { return tensor_elements(tensor) * TYPES[tensor->dtype].size; }

size_t tensor_nan_count(const Tensor *tensor) {
    size_t found = 0, count = tensor_elements(tensor);
    const float *singles = tensor->data;
    const double *doubles = tensor->data;
    const uint16_t *halves = tensor->data;
    for (size_t i = 0; i < count; i++) {
        if (tensor->dtype == FLOAT32) found += isnan(singles[i]) != 0;
        else if (tensor->dtype == FLOAT64) found += isnan(doubles[i]) != 0;
        else if (tensor->dtype == FLOAT16) found += (halves[i] & 0x7fff) > 0x7c00;
        else break;
    }
    return found;
}

bool tensor_same_shape(const Tensor *left, const Tensor *right) {
    return left->rank == right->rank && memcmp(left->dims, right->dims, (size_t)left->rank * sizeof(int64_t)) == 0;
}

ShapeText tensor_shape_text(const Tensor *tensor) {
    ShapeText shape = {"a scalar"};
    for (int i = 0, used = 0; i < tensor->rank; i++)
        used += snprintf(shape.text + used, sizeof shape.text - (size_t)used, "%s%lld", i ? "x" : "",
                         (long long)tensor->dims[i]);
    return shape;
}

void tensor_reserve(Tensor *tensor, size_t *capacity) {
    size_t bytes = tensor_bytes(tensor);
    if (tensor->data && bytes <= *capacity) return;
    free(tensor->data);
    tensor->data = allocate(*capacity = bytes);
}

void tensor_keep(Tensor *tensor, size_t *capacity, const void *from) {
    size_t bytes = tensor_bytes(tensor);
    tensor_reserve(tensor, capacity);
    if (bytes) memcpy(tensor->data, from, bytes);
}
