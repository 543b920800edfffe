#include "support.h"

#include "lines.h"

static int64_t sample = -1;

void fail_on_sample(int64_t position) { sample = position; }

void fail(const char *cause, const char *format, ...) {
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    line_begin("error");
    line_text("cause", cause);
    line_text("message", message);
    if (sample >= 0) line_integer("sample", sample);
    line_end();
    /* Not exit(): a runtime's destructors may hang or crash while its threads still run. */
    _exit(strcmp(cause, "usage") == 0 ? 2 : 1);
}

void *allocate(size_t size) {
    void *memory = NULL;
    if (posix_memalign(&memory, 64, size ? size : 1) != 0) fail("out_of_memory", "Cannot allocate %zu bytes.", size);
    return memset(memory, 0, size);
}

char *copy_text(const char *text) {
    size_t size = strlen(text) + 1;
    return memcpy(allocate(size), text, size);
}

char *read_file(const char *path, size_t limit, const char *cause, size_t *size) {
    FILE *file = fopen(path, "rb");
    if (!file) fail(cause, "Cannot read %s: %s.", path, strerror(errno));
    long length = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    if (length < 0 || (size_t)length > limit) fail(cause, "%s is not a file of at most %zu bytes.", path, limit);
    char *data = allocate((size_t)length + 1);
    if (fseek(file, 0, SEEK_SET) != 0 || fread(data, 1, (size_t)length, file) != (size_t)length)
        fail(cause, "Cannot read all of %s.", path);
    fclose(file);
    if (size) *size = (size_t)length;
    return data;
}

void write_file(const char *path, const void *data, size_t size) {
    FILE *file = fopen(path, "wb");
    if (!file || (size && fwrite(data, 1, size, file) != size) || fclose(file) != 0)
        fail(errno == ENOSPC ? "no_space" : "permission", "Cannot write %s: %s.", path, strerror(errno));
}
