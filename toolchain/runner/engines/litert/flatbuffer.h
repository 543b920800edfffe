/* Reading a .tflite's tables in place, a word at a time. */
#pragma once

#include "core/support.h"

enum { WORD = 4 };
/* Slots in the schema's tables. */
enum { MODEL_VERSION, MODEL_CODES, MODEL_GRAPHS, MODEL_BUFFERS = 4, MODEL_SIGNATURES = 7, MODEL_SLOTS = 10 };
enum { GRAPH_TENSORS, GRAPH_INPUTS, GRAPH_OUTPUTS, GRAPH_OPERATORS, GRAPH_NAME, GRAPH_SLOTS };
enum { TENSOR_SHAPE, TENSOR_BUFFER = 2, TENSOR_NAME, TENSOR_FREE_SHAPE = 7 };
enum { OPERATOR_CODE, OPERATOR_INPUTS, OPERATOR_OUTPUTS, OPERATOR_SLOTS };
enum { CODE_BYTE, CODE_NUMBER = 3, CODE_SLOTS };
enum { BUFFER_DATA, BUFFER_OFFSET };
enum { SIGNATURE_KEY = 2, SIGNATURE_GRAPH = 4 };

static inline FILE *open_tflite(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) fail("bad_model", "Cannot read %s: %s.", path, strerror(errno));
    return file;
}

/* A little-endian number of up to four bytes. Past the end it is 0, as an absent field is: LiteRT names the damage. */
static inline uint32_t number_at(FILE *file, uint32_t at, size_t size) {
    uint32_t number = 0;
    return fseek(file, (long)at, SEEK_SET) == 0 && fread(&number, size, 1, file) == 1 ? number : 0;
}

static inline uint32_t follow(FILE *file, uint32_t at) { return at ? at + number_at(file, at, WORD) : 0; }

/* Places in the file. 0 stands for one that is absent, and passes through each of these. */
static inline uint32_t field(FILE *file, uint32_t table, uint32_t slot) {
    uint32_t slots = table - number_at(file, table, WORD), entry = WORD + 2 * slot;
    uint32_t offset = table && entry < number_at(file, slots, 2) ? number_at(file, slots + entry, 2) : 0;
    return offset ? table + offset : 0;
}

static inline uint32_t vector(FILE *file, uint32_t table, uint32_t slot) {
    return follow(file, field(file, table, slot));
}

static inline uint32_t word(FILE *file, uint32_t at) { return at ? number_at(file, at, WORD) : 0; }

static inline uint32_t element(FILE *file, uint32_t list, uint32_t index) {
    uint32_t at = list + WORD + WORD * index, item;
    bool is_there = index < word(file, list) && fseek(file, (long)at, SEEK_SET) == 0 && fread(&item, WORD, 1, file);
    return is_there ? at : 0;
}

/* One of a vector of tables. */
static inline uint32_t member(FILE *file, uint32_t list, uint32_t index) {
    return follow(file, element(file, list, index));
}

static inline bool has_text(FILE *file, uint32_t table, uint32_t slot, const char *wanted) {
    uint32_t text = vector(file, table, slot);
    bool same = word(file, text) == strlen(wanted);
    for (uint32_t i = 0; same && wanted[i]; i++) same = number_at(file, text + WORD + i, 1) == (unsigned char)wanted[i];
    return same;
}

/* The position of a signature's graph. A NULL name is the first signature. */
static inline uint32_t graph_number(FILE *file, const char *name) {
    uint32_t signatures = vector(file, number_at(file, 0, WORD), MODEL_SIGNATURES), signature;
    for (uint32_t i = 0; (signature = member(file, signatures, i)); i++)
        if (!name || has_text(file, signature, SIGNATURE_KEY, name)) break;
    return word(file, field(file, signature, SIGNATURE_GRAPH));
}
