/* Failing, memory, files and the clock. Whatever cannot go on ends the process with an "error" line. */
#pragma once

#include "libc.h"

/* `cause` is "usage" (exit status 2), or one of the failure causes in docs/json.md (exit status 1). */
void fail(const char *cause, const char *format, ...) __attribute__((noreturn, format(printf, 2, 3)));
/* From now on a failure says which sample it came from, counted from 0. -1 is none. */
void fail_on_sample(int64_t position);

/* Zeroed, aligned to 64 bytes and never NULL. Give it back with free(). */
void *allocate(size_t size);
char *copy_text(const char *text);

/* The whole file, with a NUL after it. One that is unreadable or over `limit` bytes fails with `cause`. */
char *read_file(const char *path, size_t limit, const char *cause, size_t *size);
void write_file(const char *path, const void *data, size_t size);

static inline int64_t now_ns(void) {
    struct timespec time;
#ifdef __APPLE__
    clock_gettime(CLOCK_MONOTONIC_RAW, &time); /* there, CLOCK_MONOTONIC counts whole microseconds */
#else
    clock_gettime(CLOCK_MONOTONIC, &time);
#endif
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}
