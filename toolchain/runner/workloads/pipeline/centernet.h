/* Batched CenterNet decoding, on the CPU or on OpenCL, with the same result.
 *
 * A detection is a row: left, top, right, bottom, score, class, then x and y of each landmark. An image's best come
 * first, and its unused rows are zero. */
#pragma once

#include "store.h"

enum { HEAT, OFFSETS, SIZES, LANDMARKS, HEAD_COUNT };
enum { SCORE = 4, CLASS, BOX_COLUMNS };

/* One decoding: its heads, checked against each other, and the memory for its results. */
typedef struct {
    const Tensor *heads[HEAD_COUNT]; /* the landmarks may be NULL */
    int32_t images, classes, height, width, landmark_channels;
    int32_t max_detections;
    float logit; /* of the threshold */
    float stride;
    float *detections;
    int32_t *counts;
} Decoding;

/* `decoder` is the line that declares it. */
Decoding centernet_prepare(Store *store, const Line *decoder);
void centernet_decode(Store *store, const Line *decoder);
/* Fail unless the results that OpenCL left in the store are what the CPU finds in the same heads. */
void centernet_verify(Store *store, const Line *decoder);

typedef struct Gpu Gpu;

/* Builds the kernels, or fails as no_opencl. The three calls of a round each return when the device has finished. */
Gpu *gpu_open(void);
void gpu_upload(Gpu *gpu, Store *store, const Line *decoder);
void gpu_kernel(Gpu *gpu, const Line *decoder);
void gpu_download(Gpu *gpu, Store *store, const Line *decoder);
void gpu_close(Gpu *gpu);
