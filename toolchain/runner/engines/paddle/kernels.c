#include "kernels.h"

#include "core/support.h"

enum { GRAPH_SIZE_AT = 18, GRAPH_AT = 26, MAX_GRAPH_BYTES = 1 << 30, MAX_NAME = 200 };
enum { PLACE_COUNT = 100, PRECISION_INT8 = 2, PRECISION_FP16 = 5 };
#if defined(__arm__) || defined(__aarch64__)
enum { FOREIGN_PLACE = PLACE_X86 };
#else
enum { FOREIGN_PLACE = PLACE_ARM };
#endif

/* The converter inserts these between kernels; they are no part of the network. */
static const char *const PLUMBING[] = {"feed",   "fetch",       "io_copy", "io_copy_once",
                                       "layout", "layout_once", "calib",   "calib_once"};

typedef struct {
    int all, foreign, int8, fp16, at[PLACE_COUNT];
} Counts;

static char *read_graph(const char *path, size_t *size) {
    unsigned char header[GRAPH_AT];
    uint64_t length = 0;
    char *graph = NULL;
    FILE *file = fopen(path, "rb");
    if (!file) return NULL;
    if (fread(header, 1, GRAPH_AT, file) == GRAPH_AT) memcpy(&length, header + GRAPH_SIZE_AT, sizeof length);
    if (length <= MAX_GRAPH_BYTES) *size = fread(graph = allocate((size_t)length + 1), 1, (size_t)length, file);
    fclose(file);
    return graph;
}

/* A kernel's name is operator/alias/place/precision/layout. */
static void count_kernel(const char *name, Counts *counts) {
    char type[MAX_NAME + 1];
    int place, precision, layout, end = 0;
    int found = sscanf(name, "%200[^/]/%*[^/]/%2d/%2d/%2d%n", type, &place, &precision, &layout, &end);
    if (found < 4 || name[end] || place < 0) return;
    for (size_t i = 0; i < COUNT(PLUMBING); i++)
        if (strcmp(type, PLUMBING[i]) == 0) return;
    counts->all++;
    counts->at[place == PLACE_X86 || place == PLACE_ARM || place == PLACE_ANY ? PLACE_HOST : place]++;
    counts->foreign += place == FOREIGN_PLACE;
    counts->int8 += precision == PRECISION_INT8;
    counts->fp16 += precision == PRECISION_FP16;
}

void paddle_kernels_effect(const char *path, const Backend *in_use, Effect *effect) {
    Counts counts = {0};
    size_t size = 0;
    char *graph = read_graph(path, &size);
    /* The graph is a FlatBuffer, where each string is aligned, follows its length, and ends in a NUL. */
    for (size_t at = 4; at < size; at += 4) {
        uint32_t length;
        memcpy(&length, graph + at - 4, sizeof length);
        if (!length || length > MAX_NAME || length >= size - at) continue;
        if (memchr(graph + at, 0, length + 1) == graph + at + length) count_kernel(graph + at, &counts);
    }
    free(graph);
    if (counts.foreign) fail("bad_model", "This .nb was converted for another CPU. Give the raw Paddle model.");
    for (const Backend *backend = engine.backends; backend->name; backend++) {
        int count = counts.at[backend->number];
        if (!count) continue;
        if (backend->number != PLACE_HOST) {
            if (backend != in_use)
                fail(backend->number == PLACE_OPENCL ? "no_opencl" : "delegate_failed",
                     "This .nb was converted for %s, which is not in use.", backend->title);
            effect->backend = backend->name;
            effect->cpu_op_share = 1 - (double)count / counts.all;
        } else if (count == counts.all) { /* a kernel for a place that is not declared leaves the backend unknown */
            effect->backend = backend->name;
            effect->precision = counts.int8 ? "int8" : counts.fp16 ? "fp16" : "fp32";
        }
    }
}
