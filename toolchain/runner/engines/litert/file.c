/* What the engine must learn from a .tflite's own bytes before LiteRT compiles it for a GPU. */
#include "api.h"
#include "core/support.h"

/* Slots in the schema's tables. */
enum { MODEL_GRAPHS = 2, MODEL_SIGNATURES = 7, SIGNATURE_GRAPH = 4, GRAPH_TENSORS = 0, GRAPH_INPUTS = 1 };
enum { TENSOR_SHAPE = 0, TENSOR_NAME = 3, TENSOR_FREE_SHAPE = 7 };
enum { WORD = 4, CHUNK_WORDS = 1 << 13 };

static FILE *open_model(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) fail("bad_model", "Cannot read %s: %s.", path, strerror(errno));
    return file;
}

/* A little-endian number of up to four bytes. Past the end it is 0, as an absent field is: LiteRT names the damage. */
static uint32_t number_at(FILE *file, uint32_t at, size_t size) {
    uint32_t number = 0;
    return fseek(file, (long)at, SEEK_SET) == 0 && fread(&number, size, 1, file) == 1 ? number : 0;
}

static uint32_t follow(FILE *file, uint32_t at) { return at ? at + number_at(file, at, WORD) : 0; }

/* Places in the file. 0 stands for one that is absent, and passes through each of these. */
static uint32_t field(FILE *file, uint32_t table, uint32_t slot) {
    uint32_t slots = table - number_at(file, table, WORD), entry = WORD + 2 * slot;
    uint32_t offset = table && entry < number_at(file, slots, 2) ? number_at(file, slots + entry, 2) : 0;
    return offset ? table + offset : 0;
}

static uint32_t vector(FILE *file, uint32_t table, uint32_t slot) { return follow(file, field(file, table, slot)); }

static uint32_t word(FILE *file, uint32_t at) { return at ? number_at(file, at, WORD) : 0; }

static uint32_t element(FILE *file, uint32_t list, uint32_t index) {
    return index < word(file, list) ? list + WORD + WORD * index : 0;
}

static bool has_name(FILE *file, uint32_t tensor, const char *name) {
    uint32_t text = vector(file, tensor, TENSOR_NAME);
    bool same = word(file, text) == strlen(name);
    for (uint32_t i = 0; same && name[i]; i++) same = number_at(file, text + WORD + i, 1) == (unsigned char)name[i];
    return same;
}

static uint32_t find_input(FILE *file, size_t position, size_t count, const char *name) {
    uint32_t model = number_at(file, 0, WORD);
    uint32_t signature = follow(file, element(file, vector(file, model, MODEL_SIGNATURES), 0));
    uint32_t graph_number = word(file, field(file, signature, SIGNATURE_GRAPH));
    uint32_t graph = follow(file, element(file, vector(file, model, MODEL_GRAPHS), graph_number));
    uint32_t inputs = vector(file, graph, GRAPH_INPUTS), tensors = vector(file, graph, GRAPH_TENSORS);
    for (uint32_t i = 0; i < count && i < word(file, inputs); i++) {
        uint32_t tensor = follow(file, element(file, tensors, word(file, element(file, inputs, i))));
        if (name && *name ? has_name(file, tensor, name) : i == position) return tensor;
    }
    return 0;
}

void *file_with_shapes(const char *path, const Tensor *inputs, size_t count, size_t *size) {
    FILE *file = open_model(path);
    char *copy = NULL;
    for (size_t i = 0; i < count; i++) {
        uint32_t tensor = find_input(file, i, count, inputs[i].name), rank = (uint32_t)inputs[i].rank;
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

uint64_t file_key(const char *path, const Tensor *inputs, size_t count) {
    static uint64_t chunk[CHUNK_WORDS];
    FILE *file = open_model(path);
    uint64_t key = 0;
    for (size_t size; (size = fread(memset(chunk, 0, sizeof chunk), 1, sizeof chunk, file));) {
        key = mix(key, size);
        for (size_t i = 0; i < CHUNK_WORDS; i++) key = mix(key, chunk[i]);
    }
    fclose(file);
    for (size_t i = 0; i < count; i++) {
        for (const char *letter = inputs[i].name; letter && *letter; letter++) key = mix(key, (uint64_t)*letter);
        for (int axis = 0; axis < inputs[i].rank; axis++) key = mix(key, (uint64_t)inputs[i].dims[axis]);
    }
    return key;
}
