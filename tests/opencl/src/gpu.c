/* A libOpenCL.so that makes PoCL's CPU pass for a phone's GPU. It is linked to the system's OpenCL loader, where every
 * function that is not defined here is found. README.md lists the faults that TEST_GPU_FAULT gives it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define POCL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

enum { GPU = 4, CPU = 2, DEVICE_TYPE = 0x1000, DEVICE_EXTENSIONS = 0x1030 };
enum { CONTEXT_DEVICES = 0x1081, MEM_CONTEXT = 0x1106, MEM_USE_HOST_PTR = 8, MAP_READ = 1, MOST_SOURCES = 8 };
typedef void *Handle;

int clGetContextInfo(Handle context, uint32_t key, size_t room, void *value, size_t *size);
int clGetMemObjectInfo(Handle buffer, uint32_t key, size_t room, void *value, size_t *size);
Handle clCreateBuffer(Handle context, uint64_t flags, size_t size, void *memory, int *status);
Handle clCreateCommandQueue(Handle context, Handle device, uint64_t properties, int *status);
int clReleaseCommandQueue(Handle queue);
void *clEnqueueMapBuffer(Handle queue, Handle buffer, uint32_t wait, uint64_t flags, size_t offset, size_t size,
                         uint32_t event_count, const Handle *events, Handle *event, int *status);

extern const char FP16_SOURCE[];
__asm__(".pushsection .rodata\nFP16_SOURCE: .incbin \"fp16.cl\"\n.byte 0\n.popsection");

static struct {
    int compiled, queued;
} counts;

static bool has_fault(const char *name) {
    const char *fault = getenv("TEST_GPU_FAULT");
    return fault && strcmp(fault, name) == 0;
}

__attribute__((destructor)) static void print_counts(void) {
    fprintf(stderr, "test GPU: compiled %d, queued %d\n", counts.compiled, counts.queued);
}

int clGetDeviceIDs(Handle platform, uint64_t type, uint32_t room, Handle *devices, uint32_t *count) {
    return POCL(clGetDeviceIDs)(platform, type == GPU ? CPU : type, room, devices, count);
}

int clGetDeviceInfo(Handle device, uint32_t key, size_t room, void *value, size_t *size) {
    if (key != DEVICE_EXTENSIONS || has_fault("no-fp16")) {
        int status = POCL(clGetDeviceInfo)(device, key, room, value, size);
        if (status == 0 && key == DEVICE_TYPE && value) *(uint64_t *)value = GPU;
        return status;
    }
    char own[8192] = "";
    int status = POCL(clGetDeviceInfo)(device, key, sizeof own, own, NULL);
    int length = snprintf(value, value ? room : 0, "%s cl_khr_fp16", own);
    if (size) *size = (size_t)length + 1;
    return status;
}

/* LiteRT lays images over sub-buffers, which PoCL refuses. A whole buffer over the same memory serves as well. */
Handle clCreateSubBuffer(Handle whole, uint64_t flags, uint32_t kind, const size_t *region, int *status) {
    Handle context, device;
    size_t offset = region[0], size = region[1];
    clGetMemObjectInfo(whole, MEM_CONTEXT, sizeof context, &context, NULL);
    clGetContextInfo(context, CONTEXT_DEVICES, sizeof device, &device, NULL);
    Handle queue = clCreateCommandQueue(context, device, 0, NULL);
    /* It is never unmapped, so the whole buffer outlives this part. */
    void *part = clEnqueueMapBuffer(queue, whole, true, MAP_READ, offset, size, 0, NULL, NULL, NULL);
    clReleaseCommandQueue(queue);
    return clCreateBuffer(context, flags | MEM_USE_HOST_PTR, size, part, status);
}

Handle clCreateProgramWithSource(Handle context, uint32_t count, const char **sources, const size_t *sizes,
                                 int *status) {
    const char *all[MOST_SOURCES + 1] = {"\n"};
    size_t all_sizes[MOST_SOURCES + 1] = {0}; /* 0: it ends in a NUL */
    if (count > MOST_SOURCES) abort();
    for (uint32_t i = 0; i < count; i++) {
        all[i + 1] = sources[i];
        all_sizes[i + 1] = sizes ? sizes[i] : 0;
        if (!all_sizes[i + 1] && strstr(sources[i], "cl_khr_fp16")) all[0] = FP16_SOURCE;
    }
    if (has_fault("no-compiler")) all[0] = "#error this driver builds nothing\n";
    counts.compiled++;
    return POCL(clCreateProgramWithSource)(context, count + 1, all, all_sizes, status);
}

int clEnqueueNDRangeKernel(Handle queue, Handle kernel, uint32_t rank, const size_t *offset, const size_t *size,
                           const size_t *group, uint32_t event_count, const Handle *events, Handle *event) {
    counts.queued++;
    if (has_fault("idle") && !event) return 0;
    return POCL(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, size, group, event_count, events, event);
}
