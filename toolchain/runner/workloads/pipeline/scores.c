/* Post-processing of class scores: top-k, and greedy CTC decoding. */
#include "best.h"
#include "steps.h"

void step_top_k(Store *store, const Line *line) {
    const Tensor *from = store_operand(store, line->numbers[2]);
    int k = line->numbers[3];
    int64_t rows = from->rank > 1 ? from->dims[0] : 1, classes = (int64_t)tensor_elements(from) / rows;
    if ((from->dtype != FLOAT32 && from->dtype != UINT8 && from->dtype != INT8) || classes < k || classes > INT32_MAX) {
        refuse_tensor(store, from, "float32, uint8 or int8 with at least k classes");
    }
    int32_t *indexes = store_result(store, line->numbers[0], INT32, 2, (int64_t[]){rows, k});
    float *scores = store_result(store, line->numbers[1], FLOAT32, 2, (int64_t[]){rows, k});
    Scored *items = store_scratch(store, (size_t)k * sizeof(Scored));
    for (int64_t first = 0; first < rows * classes; first += classes) {
        Best best = {items, k, 0};
        for (int32_t c = 0; c < classes; c++) {
            float score = from->dtype == FLOAT32 ? ((const float *)from->data)[first + c]
                          : from->dtype == UINT8 ? ((const uint8_t *)from->data)[first + c]
                                                 : ((const int8_t *)from->data)[first + c];
            best_offer(&best, score, c);
        }
        best_sort(&best);
        for (int i = 0; i < k; i++) {
            *indexes++ = items[i].index;
            *scores++ = items[i].score;
        }
    }
}

static int32_t first_highest(const float *scores, int32_t count) {
    int32_t found = 0;
    float highest = scores[0];
    for (int32_t i = 1; i < count; i++) {
        if (scores[i] > highest) highest = scores[found = i];
    }
    return found;
}

/* Each time step's best class, less repeats and blanks, padded with -1; and the mean score of those kept. */
void step_ctc(Store *store, const Line *line) {
    const Tensor *from = store_operand(store, line->numbers[2]);
    if (from->dtype != FLOAT32 || from->rank != 3 || line->numbers[3] >= from->dims[2]) {
        refuse_tensor(store, from, "float32 of N x time steps x classes, its blank among them");
    }
    int32_t length = (int32_t)from->dims[1], classes = (int32_t)from->dims[2];
    int32_t blank = line->numbers[3] < 0 ? classes - 1 : line->numbers[3];
    int32_t *labels = store_result(store, line->numbers[0], INT32, 2, from->dims);
    float *means = store_result(store, line->numbers[1], FLOAT32, 1, from->dims);
    const float *scores = from->data;
    for (int64_t n = 0; n < from->dims[0]; n++, labels += length) {
        int32_t kept = 0, previous = blank;
        float sum = 0;
        for (int32_t t = 0; t < length; t++, scores += classes) {
            int32_t label = first_highest(scores, classes);
            if (label != blank && label != previous) {
                labels[kept++] = label;
                sum += scores[label];
            }
            previous = label;
        }
        means[n] = kept ? sum / (float)kept : 0;
        while (kept < length) labels[kept++] = -1;
    }
}
