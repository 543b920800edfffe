/* Pre-processing. An image is height x width x channels. */
#include "steps.h"

/* Bilinear weights are fixed-point, as in OpenCV; two of them and a pixel fit 31 bits. */
enum { WEIGHT_BITS = 11, ONE = 1 << WEIGHT_BITS };

typedef struct {
    int32_t before, after; /* the two neighbours in the source */
    int32_t weight;        /* of the second */
} Tap;

static const Tensor *image_operand(const Store *store, int id, bool pixels) {
    const Tensor *image = store_operand(store, id);
    if (image->rank != 3 || image->dims[2] > MAX_CHANNELS || (pixels && image->dtype != UINT8)) {
        refuse_tensor(store, image, pixels ? "uint8 of HxWxC" : "HxWxC");
    }
    return image;
}

static size_t item_bytes(const Tensor *tensor) {
    return tensor_bytes(tensor) / tensor_elements(tensor);
}

void step_copy(Store *store, const Line *line) {
    const Tensor *from = store_operand(store, line->numbers[1]);
    memcpy(store_result(store, line->numbers[0], from->dtype, from->rank, from->dims), from->data, tensor_bytes(from));
}

/* The centres of pixels are aligned, not their corners. */
static Tap tap(int64_t index, int64_t to, int64_t from, int32_t stride) {
    int64_t position = (((2 * index + 1) * from - to) * ONE + to) / (2 * to);
    if (position < 0) position = 0;
    int32_t before = (int32_t)(position >> WEIGHT_BITS), after = before + (before + 1 < from);
    return (Tap){before * stride, after * stride, (int32_t)(position & (ONE - 1))};
}

static inline void blend_columns(int32_t *restrict to, const uint8_t *from, const Tap *taps, int width, int channels) {
    for (int x = 0; x < width; x++) {
        Tap t = taps[x];
        for (int c = 0; c < channels; c++) *to++ = from[t.before + c] * (ONE - t.weight) + from[t.after + c] * t.weight;
    }
}

static void stretch_row(int32_t *to, const uint8_t *from, const Tap *taps, int width, int channels) {
    if (channels == 3) blend_columns(to, from, taps, width, 3); /* a constant lets the compiler unroll */
    else blend_columns(to, from, taps, width, channels);
}

void step_resize(Store *store, const Line *line) {
    const Tensor *from = image_operand(store, line->numbers[1], true);
    int height = line->numbers[2], width = line->numbers[3], channels = (int)from->dims[2];
    size_t row = (size_t)width * (size_t)channels, source_row = (size_t)from->dims[1] * (size_t)channels;
    uint8_t *restrict to = store_result(store, line->numbers[0], UINT8, 3, (int64_t[]){height, width, channels});
    Tap *taps = store_scratch(store, (size_t)width * sizeof(Tap) + 2 * row * sizeof(int32_t));
    for (int x = 0; x < width; x++) taps[x] = tap(x, width, from->dims[1], channels);

    const uint8_t *pixels = from->data;
    int32_t *upper = (int32_t *)(taps + width), *lower = upper + row;
    Tap held = {-1, -1, 0}; /* the source's rows that are stretched already */
    for (int y = 0; y < height; y++, to += row) {
        Tap rows = tap(y, height, from->dims[0], 1);
        if (rows.before != held.before) {
            int32_t *spare = upper;
            if (rows.before == held.after) upper = lower, lower = spare;
            else stretch_row(upper, pixels + (size_t)rows.before * source_row, taps, width, channels);
            stretch_row(lower, pixels + (size_t)rows.after * source_row, taps, width, channels);
            held = rows;
        }
        for (size_t i = 0; i < row; i++) {
            int32_t sum = upper[i] * (ONE - rows.weight) + lower[i] * rows.weight;
            to[i] = (uint8_t)((sum + ONE * ONE / 2) >> (2 * WEIGHT_BITS));
        }
    }
}

void step_crop(Store *store, const Line *line) {
    const Tensor *from = image_operand(store, line->numbers[1], false);
    int64_t height = line->numbers[2], width = line->numbers[3], top = line->numbers[4], left = line->numbers[5];
    if (top + height > from->dims[0] || left + width > from->dims[1]) {
        refuse_tensor(store, from, "an image that holds its window");
    }
    char *to = store_result(store, line->numbers[0], from->dtype, 3, (int64_t[]){height, width, from->dims[2]});
    size_t pixel = (size_t)from->dims[2] * item_bytes(from), row = (size_t)width * pixel;
    for (int64_t y = top; y < top + height; y++, to += row) {
        memcpy(to, (const char *)from->data + (size_t)(y * from->dims[1] + left) * pixel, row);
    }
}

void step_normalize(Store *store, const Line *line) {
    const Tensor *from = image_operand(store, line->numbers[1], true);
    int channels = (int)from->dims[2];
    if (line->count != 2 + 2 * channels) refuse_tensor(store, from, "as many channels as it has means");
    /* Every count of channels divides this span, so that the inner loop is one that the compiler can vectorise. */
    enum { SPAN = 48 };
    float gains[SPAN], biases[SPAN];
    for (int i = 0; i < SPAN; i++) {
        gains[i] = float_of(line->numbers[2 + 2 * (i % channels)]);
        biases[i] = float_of(line->numbers[3 + 2 * (i % channels)]);
    }
    float *restrict to = store_result(store, line->numbers[0], FLOAT32, 3, from->dims);
    const uint8_t *restrict pixels = from->data;
    size_t left = tensor_elements(from);
    for (; left >= SPAN; left -= SPAN, to += SPAN, pixels += SPAN) {
        for (int i = 0; i < SPAN; i++) to[i] = pixels[i] * gains[i] + biases[i];
    }
    for (size_t i = 0; i < left; i++) to[i] = pixels[i] * gains[i] + biases[i];
}

static inline void to_planes(char *restrict to, const char *restrict from, size_t pixels, size_t channels,
                             size_t item) {
    for (size_t i = 0; i < pixels; i++) {
        for (size_t c = 0; c < channels; c++) {
            __builtin_memcpy(to + (c * pixels + i) * item, from + (i * channels + c) * item, item);
        }
    }
}

void step_chw(Store *store, const Line *line) {
    const Tensor *from = store_operand(store, line->numbers[1]);
    if (from->rank != 3 && from->rank != 4) refuse_tensor(store, from, "HxWxC or NxHxWxC");
    const int64_t *hwc = from->dims + from->rank - 3;
    int64_t dims[] = {from->rank == 4 ? from->dims[0] : 1, hwc[2], hwc[0], hwc[1]};
    char *to = store_result(store, line->numbers[0], from->dtype, from->rank, dims + 4 - from->rank);
    size_t pixels = (size_t)(hwc[0] * hwc[1]), channels = (size_t)hwc[2], item = item_bytes(from);
    const char *image = from->data;
    for (int64_t n = 0; n < dims[0]; n++, to += pixels * channels * item, image += pixels * channels * item) {
        /* With constants, the copies become plain moves. */
        if (item == 4 && channels == 3) to_planes(to, image, pixels, 3, 4);
        else if (item == 4) to_planes(to, image, pixels, channels, 4);
        else if (item == 1) to_planes(to, image, pixels, channels, 1);
        else to_planes(to, image, pixels, channels, item);
    }
}

void step_stack(Store *store, const Line *line) {
    const Tensor *first = store_operand(store, line->numbers[1]);
    if (first->rank == MAX_RANK) refuse_tensor(store, first, "fewer dimensions");
    int64_t dims[MAX_RANK] = {line->count - 1};
    for (int i = 0; i < first->rank; i++) dims[i + 1] = first->dims[i];
    char *to = store_result(store, line->numbers[0], first->dtype, first->rank + 1, dims);
    size_t bytes = tensor_bytes(first);
    for (int i = 1; i < line->count; i++, to += bytes) {
        const Tensor *from = store_operand(store, line->numbers[i]);
        if (!same_form(from, first)) refuse_tensor(store, from, "tensors of one type and shape");
        memcpy(to, from->data, bytes);
    }
}
