/* Preloaded into a program on glibc, this counts its allocations and writes, and prints the sum as it ends. */
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static long calls;

void *malloc(size_t size) {
    calls++;
    return __libc_malloc(size);
}

int posix_memalign(void **memory, size_t alignment, size_t size) {
    calls++;
    return !(*memory = __libc_memalign(alignment, size));
}

ssize_t write(int descriptor, const void *data, size_t size) {
    calls++;
    return syscall(SYS_write, descriptor, data, size);
}

__attribute__((destructor)) static void report(void) { fprintf(stderr, "calls %ld\n", calls); }
