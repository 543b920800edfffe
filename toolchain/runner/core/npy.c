#include "npy.h"

/* The mark and the version, 1.0. The header's length follows, in two bytes, and then its text. */
static const char MARK[8] = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0};
enum { LONGEST_HEADER = 512, ALIGNMENT = 64 };

static const char *const CODES[DTYPE_COUNT + 1] = {
    [FLOAT32] = "<f4", [FLOAT16] = "<f2", [FLOAT64] = "<f8", [INT8] = "|i1",   [UINT8] = "|u1",
    [INT16] = "<i2",   [UINT16] = "<u2",  [INT32] = "<i4",   [UINT32] = "<u4", [INT64] = "<i8",
    [UINT64] = "<u8",  [BOOL8] = "|b1",   [DTYPE_COUNT] = "|S1",
};

/* The header's text as far as the first dimension. Returns its length. */
static size_t opening(char text[LONGEST_HEADER], DType dtype) {
    return (size_t)snprintf(text, LONGEST_HEADER, "{'descr': '%s', 'fortran_order': False, 'shape': (", CODES[dtype]);
}

const char *npy_read(FILE *file, Tensor *tensor, size_t *capacity) {
    char mark[sizeof MARK], header[LONGEST_HEADER + 1] = "", wanted[LONGEST_HEADER];
    uint16_t length;
    if (!fread(mark, sizeof mark, 1, file) || !fread(&length, sizeof length, 1, file)) return "is missing";
    if (memcmp(mark, MARK, sizeof MARK) != 0 || length > LONGEST_HEADER) return "is not in .npy's version 1.0";
    if (!fread(header, length, 1, file)) return "is cut short";
    size_t skipped = opening(wanted, tensor->dtype);
    if (strncmp(header, wanted, skipped) != 0) return "is not of the input's type, or not in C order";
    tensor->rank = 0;
    for (char *at = header + skipped; *at != ')'; at += strspn(at, ", ")) {
        if (*at < '0' || *at > '9' || tensor->rank == MAX_RANK) return "has a shape that the runner cannot take";
        tensor->dims[tensor->rank++] = strtoll(at, &at, 10);
    }
    tensor_reserve(tensor, capacity);
    size_t bytes = tensor_bytes(tensor);
    return fread(tensor->data, 1, bytes, file) == bytes ? NULL : "is cut short";
}

bool npy_write(FILE *file, const Tensor *tensor) {
    char header[LONGEST_HEADER];
    bool flat = tensor->dtype != DTYPE_COUNT;
    size_t used = opening(header, tensor->dtype), bytes = flat ? tensor_bytes(tensor) : 0;
    for (int i = 0; flat && i < tensor->rank; i++)
        used += (size_t)snprintf(header + used, sizeof header - used, "%lld,", (long long)tensor->dims[i]);
    used += (size_t)snprintf(header + used, sizeof header - used, "%s)}", flat ? "" : "0,");
    while ((sizeof MARK + sizeof(uint16_t) + used + 1) % ALIGNMENT) header[used++] = ' ';
    header[used++] = '\n';
    uint16_t length = (uint16_t)used;
    return fwrite(MARK, sizeof MARK, 1, file) && fwrite(&length, sizeof length, 1, file) &&
           fwrite(header, used, 1, file) && (!bytes || fwrite(tensor->data, bytes, 1, file));
}
