/* pipeline.txt, which the host flattens a description into (droidbench/workloads/pipeline/instructions.py).
 *
 * After its first line, each line is a word, whole numbers after spaces, and up to two texts after tabs. A float is
 * written as its bits. Declarations come first, then the instructions of one round; results precede operands. */
#pragma once

#include "core/tensor.h"

/* The host holds the same limits, or lower ones, and refuses first. */
enum {
    MAX_TENSORS = 4096,
    MAX_LINES = 120000,
    MAX_MODELS = 32,
    MAX_DECODERS = 32,
    MAX_OPERANDS = 64,
    MAX_LEVELS = 32,
    MAX_SIDE = 16384,
    MAX_KEPT = 10000,
    MAX_CHANNELS = 4,
};

typedef enum {
    WORD_DATA,      /* tensor dims...; dtype, file */
    WORD_MODEL,     /* model outputs; file */
    WORD_INPUT,     /* model dims...; dtype, name */
    WORD_DECODER,   /* decoder opencl max_detections logit stride detections counts heat offsets sizes [landmarks] */
    WORD_OUTPUT,    /* tensor; name */
    WORD_BEGIN,     /* ; name, source */
    WORD_END,       /* */
    WORD_COPY,      /* to from */
    WORD_RESIZE,    /* to from height width */
    WORD_CROP,      /* to from height width top left */
    WORD_NORMALIZE, /* to from, then a gain and a bias for each channel */
    WORD_CHW,       /* to from */
    WORD_STACK,     /* to from... */
    WORD_RUN,       /* model inputs... outputs... */
    WORD_TOPK,      /* classes scores from k */
    WORD_CTC,       /* labels scores from blank */
    WORD_DECODE,    /* decoder: on the CPU */
    WORD_UPLOAD,    /* decoder: these three on OpenCL */
    WORD_KERNEL,
    WORD_DOWNLOAD,
    WORD_COUNT
} Word;

typedef struct {
    Word word;
    int count;
    const int32_t *numbers;
    const char *texts[2];
} Line;

/* Every number that names a tensor, a model or a decoder is in range, and every `begin` has its `end`. */
typedef struct {
    Line *lines;
    size_t line_count;
    size_t first_instruction;
    size_t stage_count;
    char *text;
    int32_t *numbers;
} Program;

void program_read(const char *path, Program *program);
void program_free(Program *program);

static inline float float_of(int32_t bits) {
    union { int32_t bits; float value; } both = {.bits = bits};
    return both.value;
}
