#include "store.h"

/* The host's limit of 2 GiB, and room for what it cannot know. It also fits a 32-bit size_t. */
static const size_t MAX_TOTAL_BYTES = (size_t)3 << 30;

void refuse_tensor(const Store *store, const Tensor *given, const char *wanted) {
    char shape[MAX_RANK * 22 + 1] = "a scalar";
    size_t used = 0;
    for (int i = 0; i < given->rank; i++) {
        used += (size_t)snprintf(shape + used, sizeof shape - used, i ? "x%lld" : "%lld", (long long)given->dims[i]);
    }
    fail("bad_shape", "%s: %s takes %s, and was given %s of %s", store->stage->source, store->stage->name, wanted,
         given->dtype == DTYPE_COUNT ? "a type with no flat form" : dtype_name(given->dtype), shape);
}

static void *grow(Store *store, Buffer *buffer, size_t bytes) {
    if (bytes > buffer->capacity || !buffer->memory) {
        store->total_bytes -= buffer->capacity;
        if (bytes > MAX_TOTAL_BYTES - store->total_bytes) fail("out_of_memory", "the pipeline's tensors pass 3 GiB");
        store->total_bytes += bytes;
        free(buffer->memory);
        *buffer = (Buffer){allocate(bytes), bytes};
    }
    return buffer->memory;
}

const Tensor *store_operand(const Store *store, int id) {
    if (!store->written[id]) fail("usage", "pipeline.txt reads tensor %d before it is written", id);
    const Tensor *tensor = &store->tensors[id];
    if (tensor->dtype == DTYPE_COUNT || !tensor_elements(tensor)) refuse_tensor(store, tensor, "some numbers");
    return tensor;
}

void *store_result(Store *store, int id, DType dtype, int rank, const int64_t *dims) {
    Tensor *tensor = &store->tensors[id];
    *tensor = (Tensor){.dtype = dtype, .rank = rank};
    for (int i = 0; i < rank; i++) tensor->dims[i] = dims[i];
    store->written[id] = true;
    return tensor->data = grow(store, &store->buffers[id], tensor_bytes(tensor));
}

void store_lend(Store *store, int id, const Tensor *tensor) {
    store->tensors[id] = *tensor;
    store->written[id] = true;
}

void *store_scratch(Store *store, size_t bytes) {
    return grow(store, &store->scratch, bytes);
}

void store_free(Store *store) {
    for (int id = 0; id < MAX_TENSORS; id++) free(store->buffers[id].memory);
    free(store->scratch.memory);
}
