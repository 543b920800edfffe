/* The OpenCL C source of CenterNet decoding. It needs OpenCL 1.1 and no extension.
 *
 * find_peaks looks at every cell at once, and appends the peaks in whatever order they come. describe then gives each
 * peak the row of its rank, so that the result is in the CPU's order whatever the scheduling was. */
#pragma once

#define SOURCE(...) #__VA_ARGS__

/* Both take the same arguments, so that one loop sets them. */
static const char KERNEL_ARGUMENTS[] =
    "#define ARGUMENTS global const float *heat, global const float *offsets, global const float *sizes, "
    "global const float *landmarks, global int *peaks, global int *found, global float *detections, "
    "global int *counts, int classes, int height, int width, int landmark_channels, int max_detections, "
    "float logit, float stride\n";

static const char KERNELS[] = SOURCE(
    kernel void find_peaks(ARGUMENTS) {
        int index = get_global_id(0), image = get_global_id(1), area = height * width, cells = classes * area;
        if (index >= cells) return;
        float value = heat[image * cells + index];
        if (!(value > logit)) return;
        int cell = index % area, y = cell / width, x = cell % width;
        global const float *plane = heat + image * cells + index - cell;
        for (int row = max(y - 1, 0); row <= min(y + 1, height - 1); row++) {
            for (int column = max(x - 1, 0); column <= min(x + 1, width - 1); column++) {
                if (plane[row * width + column] > value) return;
            }
        }
        peaks[image * cells + atomic_inc(found + image)] = index;
    }

    int beats(global const float *heat, int other, int index) {
        return heat[other] > heat[index] || (heat[other] == heat[index] && other < index);
    }

    kernel void describe(ARGUMENTS) {
        int image = get_global_id(1), area = height * width, columns = 6 + landmark_channels, count = found[image];
        heat += image * classes * area;
        peaks += image * classes * area;
        detections += image * max_detections * columns;
        if (get_global_id(0) == 0) counts[image] = min(count, max_detections);
        for (int i = get_global_id(0); i < max(count, max_detections); i += get_global_size(0)) {
            if (i >= count) {
                for (int c = 0; c < columns; c++) detections[i * columns + c] = 0;
                continue;
            }
            /* Looking outwards ends soon even where the scores rise or fall along the whole map. */
            int index = peaks[i], rank = 0;
            for (int step = 1; rank < max_detections && (step <= i || i + step < count); step++) {
                if (step <= i) rank += beats(heat, peaks[i - step], index);
                if (i + step < count) rank += beats(heat, peaks[i + step], index);
            }
            if (rank >= max_detections) continue;

            global float *row = detections + rank * columns;
            int cell = index % area, at = image * 2 * area + cell;
            float2 centre = (float2)(cell % width + offsets[at], cell / width + offsets[at + area]);
            float2 reach = (float2)(sizes[at], sizes[at + area]) / 2;
            float2 low = (centre - reach) * stride, high = (centre + reach) * stride;
            row[0] = low.x; row[1] = low.y; row[2] = high.x; row[3] = high.y;
            row[4] = 1 / (1 + exp(-heat[index]));
            row[5] = index / area;
            for (int c = 0; c < landmark_channels; c++) {
                float fraction = landmarks[(image * landmark_channels + c) * area + cell];
                row[6 + c] = c % 2 ? low.y + fraction * (high.y - low.y) : low.x + fraction * (high.x - low.x);
            }
        }
    }
);
