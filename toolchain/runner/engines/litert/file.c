/* What the engine must learn from a .tflite's own bytes before LiteRT compiles it for a GPU. */
#include "api.h"
#include "flatbuffer.h"

enum { CHUNK_WORDS = 1 << 13 };

static uint32_t find_input(FILE *file, const char *signature, size_t position, size_t count, const char *name) {
    uint32_t graph = member(file, vector(file, number_at(file, 0, WORD), MODEL_GRAPHS), graph_number(file, signature));
    uint32_t inputs = vector(file, graph, GRAPH_INPUTS), tensors = vector(file, graph, GRAPH_TENSORS);
    for (uint32_t i = 0; i < count && i < word(file, inputs); i++) {
        uint32_t tensor = member(file, tensors, word(file, element(file, inputs, i)));
        if (name && *name ? has_text(file, tensor, TENSOR_NAME, name) : i == position) return tensor;
    }
    return 0;
}

void *file_with_shapes(const char *path, const char *signature, const Tensor *inputs, size_t count, size_t *size) {
    FILE *file = open_tflite(path);
    char *copy = NULL;
    for (size_t i = 0; i < count; i++) {
        uint32_t tensor = find_input(file, signature, i, count, inputs[i].name), rank = (uint32_t)inputs[i].rank;
        uint32_t shape = vector(file, tensor, TENSOR_SHAPE), free_shape = vector(file, tensor, TENSOR_FREE_SHAPE);
        for (uint32_t axis = 0; axis < rank && word(file, shape) == rank; axis++) {
            uint32_t at = element(file, shape, axis), wanted = (uint32_t)inputs[i].dims[axis];
            if (word(file, at) == wanted || (int32_t)word(file, element(file, free_shape, axis)) != -1) continue;
            if (!copy) copy = read_file(path, SIZE_MAX, "bad_model", size);
            if ((uint64_t)at + WORD <= *size) memcpy(copy + at, &wanted, WORD);
        }
    }
    fclose(file);
    return copy;
}

static uint64_t mix(uint64_t key, uint64_t value) {
    key = (key ^ value) * 0x9e3779b97f4a7c15u;
    return key ^ key >> 29;
}

uint64_t file_key(const char *path, const char *signature, const Tensor *inputs, size_t count) {
    static uint64_t chunk[CHUNK_WORDS];
    FILE *file = open_tflite(path);
    uint64_t key = 0;
    for (size_t size; (size = fread(memset(chunk, 0, sizeof chunk), 1, sizeof chunk, file));) {
        key = mix(key, size);
        for (size_t i = 0; i < CHUNK_WORDS; i++) key = mix(key, chunk[i]);
    }
    fclose(file);
    while (signature && *signature) key = mix(key, (uint64_t)*signature++);
    for (size_t i = 0; i < count; i++) {
        for (const char *letter = inputs[i].name; letter && *letter; letter++) key = mix(key, (uint64_t)*letter);
        for (int axis = 0; axis < inputs[i].rank; axis++) key = mix(key, (uint64_t)inputs[i].dims[axis]);
    }
    return key;
}
