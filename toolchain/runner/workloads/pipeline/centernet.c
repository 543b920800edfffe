#include "centernet.h"

#include "best.h"

enum { AT_MAX_DETECTIONS = 2, AT_LOGIT, AT_STRIDE, AT_DETECTIONS, AT_COUNTS, AT_HEADS };

static void check_head(const Store *store, const Tensor *head, const Tensor *heat, int role) {
    static const char *const WANTED[HEAD_COUNT] = {
        "a heat map, float32 of NxCxHxW",
        "offsets, float32 of Nx2xHxW on the heat map's grid",
        "sizes, float32 of Nx2xHxW on the heat map's grid",
        "landmarks, float32 with two channels a point on the heat map's grid",
    };
    bool fits = head->dtype == FLOAT32 && head->rank == 4 && head->dims[0] == heat->dims[0] &&
                head->dims[2] == heat->dims[2] && head->dims[3] == heat->dims[3];
    if (role != HEAT) fits = fits && (role == LANDMARKS ? head->dims[1] % 2 == 0 : head->dims[1] == 2);
    if (!fits) refuse_tensor(store, head, WANTED[role]);
}

Decoding centernet_prepare(Store *store, const Line *decoder) {
    const int32_t *numbers = decoder->numbers;
    Decoding d = {
        .max_detections = numbers[AT_MAX_DETECTIONS],
        .logit = float_of(numbers[AT_LOGIT]),
        .stride = float_of(numbers[AT_STRIDE]),
    };
    for (int role = 0; AT_HEADS + role < decoder->count; role++) {
        d.heads[role] = store_operand(store, numbers[AT_HEADS + role]);
        check_head(store, d.heads[role], d.heads[HEAT], role);
    }
    const int64_t *dims = d.heads[HEAT]->dims; /* a tensor has under 2^31 floats, so each of these fits */
    d.images = (int32_t)dims[0], d.classes = (int32_t)dims[1], d.height = (int32_t)dims[2], d.width = (int32_t)dims[3];
    d.landmark_channels = d.heads[LANDMARKS] ? (int32_t)d.heads[LANDMARKS]->dims[1] : 0;
    int64_t shape[] = {d.images, d.max_detections, BOX_COLUMNS + d.landmark_channels};
    d.detections = store_result(store, numbers[AT_DETECTIONS], FLOAT32, 3, shape);
    d.counts = store_result(store, numbers[AT_COUNTS], INT32, 1, shape);
    return d;
}

/* Without libm, which the runner does not link: e^x is (e^(x/4096))^4096, good to a float's last digit. */
static float sigmoid(float logit) {
    double x = (logit > 80 ? -80 : logit < -80 ? 80 : -logit) / 4096.0;
    double power = 1 + x * (1 + x / 2 * (1 + x / 3 * (1 + x / 4 * (1 + x / 5))));
    for (int i = 0; i < 12; i++) power *= power;
    return (float)(1 / (1 + power));
}

static bool is_peak(const Decoding *d, const float *plane, int32_t y, int32_t x) {
    float value = plane[y * d->width + x];
    for (int32_t row = y - (y > 0); row <= y + (y + 1 < d->height); row++) {
        for (int32_t column = x - (x > 0); column <= x + (x + 1 < d->width); column++) {
            if (plane[row * d->width + column] > value) return false;
        }
    }
    return true;
}

static void describe(const Decoding *d, int32_t image, Scored peak, float *row) {
    int32_t area = d->height * d->width, cell = peak.index % area;
    const float *offset = (const float *)d->heads[OFFSETS]->data + image * 2 * area + cell;
    const float *size = (const float *)d->heads[SIZES]->data + image * 2 * area + cell;
    int32_t position[] = {cell % d->width, cell / d->width};
    for (int axis = 0; axis < 2; axis++) {
        float centre = (float)position[axis] + offset[axis * area], half = size[axis * area] / 2;
        row[axis] = (centre - half) * d->stride;
        row[axis + 2] = (centre + half) * d->stride;
    }
    row[SCORE] = sigmoid(peak.score);
    row[CLASS] = (float)(peak.index / area);
    for (int32_t c = 0; c < d->landmark_channels; c++) {
        float fraction = ((const float *)d->heads[LANDMARKS]->data)[(image * d->landmark_channels + c) * area + cell];
        row[BOX_COLUMNS + c] = row[c % 2] + fraction * (row[c % 2 + 2] - row[c % 2]);
    }
}

static void decode(Store *store, const Decoding d) {
    size_t columns = (size_t)(BOX_COLUMNS + d.landmark_channels), floats = (size_t)d.max_detections * columns;
    int32_t area = d.height * d.width;
    Scored *peaks = store_scratch(store, (size_t)d.max_detections * sizeof(Scored));
    const float *plane = d.heads[HEAT]->data;
    for (int32_t image = 0; image < d.images; image++) {
        Best best = {peaks, d.max_detections, 0};
        for (int32_t c = 0; c < d.classes; c++, plane += area) {
            for (int32_t cell = 0; cell < area; cell++) {
                if (plane[cell] > d.logit && is_peak(&d, plane, cell / d.width, cell % d.width)) {
                    best_offer(&best, plane[cell], c * area + cell);
                }
            }
        }
        best_sort(&best);
        float *rows = memset(d.detections + (size_t)image * floats, 0, floats * sizeof(float));
        for (int i = 0; i < best.count; i++) describe(&d, image, peaks[i], rows + (size_t)i * columns);
        d.counts[image] = best.count;
    }
}

void centernet_decode(Store *store, const Line *decoder) {
    decode(store, centernet_prepare(store, decoder));
}

/* A driver may fuse a multiply and an add, so a row may differ by a small share of its largest number. */
static bool same_row(const float *given, const float *expected, size_t columns) {
    float largest = 1;
    for (size_t i = 0; i < columns; i++) {
        if (__builtin_fabsf(expected[i]) > largest) largest = __builtin_fabsf(expected[i]);
    }
    for (size_t i = 0; i < columns; i++) {
        float allowed = 1e-4f * (i == SCORE || i == CLASS ? 1 : largest);
        if (isfinite(expected[i]) && !(__builtin_fabsf(given[i] - expected[i]) <= allowed)) return false;
    }
    return true;
}

void centernet_verify(Store *store, const Line *decoder) {
    const Decoding given = centernet_prepare(store, decoder);
    size_t columns = (size_t)(BOX_COLUMNS + given.landmark_channels), rows = (size_t)given.max_detections;
    Decoding expected = given;
    expected.detections = allocate((size_t)given.images * rows * columns * sizeof(float));
    expected.counts = allocate((size_t)given.images * sizeof(int32_t));
    decode(store, expected);
    for (size_t row = 0; row < (size_t)given.images * rows; row++) {
        if (given.counts[row / rows] != expected.counts[row / rows] ||
            !same_row(given.detections + row * columns, expected.detections + row * columns, columns)) {
            fail("delegate_failed", "centernet-decode: this OpenCL driver finds other detections than the CPU in "
                 "image %zu. Set its backend to \"cpu\".", row / rows + 1);
        }
    }
    free(expected.detections);
    free(expected.counts);
}
