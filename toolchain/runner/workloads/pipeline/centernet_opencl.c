/* CenterNet decoding on the device's OpenCL, in a context of its own: the model may run on any backend. */
#include "backends/opencl.h"
#include "centernet.h"
#include "centernet_kernels.h"

enum { CL_MEM_READ_WRITE = 1, CL_MEM_READ_ONLY = 4, CL_PROGRAM_BUILD_LOG = 0x1183 };
enum { CL_ALLOCATION_FAILURE = -4, CL_OUT_OF_HOST_MEMORY = -6, CL_INVALID_BUFFER_SIZE = -61 };

/* The kernels' buffers, in the order of their arguments. */
enum { PEAKS = HEAD_COUNT, FOUND, DETECTIONS, COUNTS, BUFFER_COUNT };
enum { FIND_PEAKS, DESCRIBE, KERNEL_COUNT };
/* Items are rounded up to a count that drivers can split into full groups. DESCRIBE's items share the peaks out. */
enum { GROUP = 64, DESCRIBERS = 1024 };

typedef int32_t Transfer(void *queue, void *buffer, uint32_t blocking, size_t offset, size_t size, void *host,
                         uint32_t waits, const void *wait_list, void *event);
typedef int32_t Release(void *object);

typedef struct {
    Decoding decoding; /* as last uploaded */
    void *buffers[BUFFER_COUNT];
    size_t bytes[BUFFER_COUNT];
} Uploaded;

struct Gpu {
    void *(*clCreateContext)(const intptr_t *, uint32_t, void *const *, void *, void *, int32_t *);
    void *(*clCreateCommandQueue)(void *, void *, uint64_t, int32_t *);
    void *(*clCreateProgramWithSource)(void *, uint32_t, const char **, const size_t *, int32_t *);
    int32_t (*clBuildProgram)(void *, uint32_t, void *const *, const char *, void *, void *);
    int32_t (*clGetProgramBuildInfo)(void *, void *, uint32_t, size_t, void *, size_t *);
    void *(*clCreateKernel)(void *, const char *, int32_t *);
    void *(*clCreateBuffer)(void *, uint64_t, size_t, void *, int32_t *);
    int32_t (*clSetKernelArg)(void *, uint32_t, size_t, const void *);
    int32_t (*clEnqueueNDRangeKernel)(void *, void *, uint32_t, const size_t *, const size_t *, const size_t *,
                                      uint32_t, const void *, void *);
    Transfer *clEnqueueWriteBuffer, *clEnqueueReadBuffer;
    Release *clFinish, *clReleaseMemObject, *clReleaseKernel, *clReleaseProgram, *clReleaseCommandQueue,
        *clReleaseContext;

    void *context, *queue, *program, *kernels[KERNEL_COUNT];
    Uploaded decoders[MAX_DECODERS];
};

static void check(int32_t status, const char *doing) {
    if (!status) return;
    bool memory =
        status == CL_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY || status == CL_INVALID_BUFFER_SIZE;
    fail(memory ? "out_of_memory" : "no_opencl", "CenterNet decode: OpenCL gave error %d %s", (int)status, doing);
}

static void *function(const OpenCL *opencl, const char *name) {
    void *found = opencl_function(opencl, name);
    if (!found) fail("no_opencl", "CenterNet decode: %s has no %s", opencl->path, name);
    return found;
}

static void load_functions(Gpu *gpu, const OpenCL *opencl) {
#define LOAD(name) gpu->name = (__typeof__(gpu->name))function(opencl, #name)
    LOAD(clCreateContext), LOAD(clCreateCommandQueue), LOAD(clCreateProgramWithSource), LOAD(clBuildProgram);
    LOAD(clGetProgramBuildInfo), LOAD(clCreateKernel), LOAD(clCreateBuffer), LOAD(clSetKernelArg);
    LOAD(clEnqueueNDRangeKernel), LOAD(clEnqueueWriteBuffer), LOAD(clEnqueueReadBuffer), LOAD(clFinish);
    LOAD(clReleaseMemObject), LOAD(clReleaseKernel), LOAD(clReleaseProgram), LOAD(clReleaseCommandQueue);
    LOAD(clReleaseContext);
#undef LOAD
}

Gpu *gpu_open(void) {
    const char *why = "";
    const OpenCL *opencl = opencl_load(&why);
    if (!opencl) fail("no_opencl", "centernet-decode has backend = \"opencl\", and there is no OpenCL: %s", why);
    Gpu *gpu = allocate(sizeof *gpu);
    load_functions(gpu, opencl);

    int32_t status = 0;
    gpu->context = gpu->clCreateContext(NULL, 1, &opencl->device, NULL, NULL, &status);
    check(status, "for a context");
    gpu->queue = gpu->clCreateCommandQueue(gpu->context, opencl->device, 0, &status);
    check(status, "for a queue");
    const char *sources[] = {KERNEL_ARGUMENTS, KERNELS};
    gpu->program = gpu->clCreateProgramWithSource(gpu->context, COUNT(sources), sources, NULL, &status);
    check(status, "for a program");
    if (gpu->clBuildProgram(gpu->program, 1, &opencl->device, "", NULL, NULL)) {
        size_t size = 0;
        gpu->clGetProgramBuildInfo(gpu->program, opencl->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
        char *log = allocate(size + 1);
        gpu->clGetProgramBuildInfo(gpu->program, opencl->device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
        fail("no_opencl", "CenterNet decode: the driver cannot build the kernels: %s", log);
    }
    const char *names[KERNEL_COUNT] = {"find_peaks", "describe"};
    for (int i = 0; i < KERNEL_COUNT; i++) {
        gpu->kernels[i] = gpu->clCreateKernel(gpu->program, names[i], &status);
        check(status, "for a kernel");
    }
    return gpu;
}

static void reserve(Gpu *gpu, Uploaded *uploaded, int role, size_t bytes) {
    if (uploaded->bytes[role] == bytes) return;
    if (uploaded->buffers[role]) gpu->clReleaseMemObject(uploaded->buffers[role]);
    int32_t status = 0;
    uint64_t access = role < HEAD_COUNT ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
    uploaded->buffers[role] = gpu->clCreateBuffer(gpu->context, access, bytes, NULL, &status);
    uploaded->bytes[role] = bytes;
    check(status, "for a buffer");
}

static void transfer(Gpu *gpu, Transfer *enqueue, const Uploaded *uploaded, int role, void *host) {
    check(enqueue(gpu->queue, uploaded->buffers[role], 0, 0, uploaded->bytes[role], host, 0, NULL, NULL), "in a copy");
}

static size_t detection_bytes(const Decoding *d) {
    return (size_t)d->images * (size_t)d->max_detections * (size_t)(BOX_COLUMNS + d->landmark_channels) * sizeof(float);
}

void gpu_upload(Gpu *gpu, Store *store, const Line *decoder) {
    Uploaded *uploaded = &gpu->decoders[decoder->numbers[0]];
    const Decoding d = uploaded->decoding = centernet_prepare(store, decoder);
    size_t count_bytes = (size_t)d.images * sizeof(int32_t);
    for (int role = 0; role < HEAD_COUNT; role++) {
        /* Some drivers refuse a null buffer as an argument, so absent landmarks get one that is never read. */
        reserve(gpu, uploaded, role, d.heads[role] ? tensor_bytes(d.heads[role]) : sizeof(float));
        if (d.heads[role]) transfer(gpu, gpu->clEnqueueWriteBuffer, uploaded, role, d.heads[role]->data);
    }
    reserve(gpu, uploaded, PEAKS, uploaded->bytes[HEAT]); /* on a flat map, every cell is a peak */
    reserve(gpu, uploaded, FOUND, count_bytes);
    reserve(gpu, uploaded, DETECTIONS, detection_bytes(&d));
    reserve(gpu, uploaded, COUNTS, count_bytes);
    transfer(gpu, gpu->clEnqueueWriteBuffer, uploaded, FOUND, memset(d.counts, 0, count_bytes));
    check(gpu->clFinish(gpu->queue), "in the upload");
}

void gpu_kernel(Gpu *gpu, const Line *decoder) {
    Uploaded *uploaded = &gpu->decoders[decoder->numbers[0]];
    const Decoding *d = &uploaded->decoding;
    if (!d->counts) fail("usage", "pipeline.txt has a kernel without its upload");
    const void *scalars[] = {&d->classes,        &d->height, &d->width, &d->landmark_channels,
                             &d->max_detections, &d->logit,  &d->stride};
    size_t cells = (size_t)d->classes * (size_t)d->height * (size_t)d->width;
    for (int k = 0; k < KERNEL_COUNT; k++) {
        for (uint32_t i = 0; i < BUFFER_COUNT + COUNT(scalars); i++) {
            check(i < BUFFER_COUNT ? gpu->clSetKernelArg(gpu->kernels[k], i, sizeof(void *), &uploaded->buffers[i])
                                   : gpu->clSetKernelArg(gpu->kernels[k], i, 4, scalars[i - BUFFER_COUNT]),
                  "for an argument");
        }
        size_t items[] = {k == FIND_PEAKS ? (cells + GROUP - 1) / GROUP * GROUP : DESCRIBERS, (size_t)d->images};
        check(gpu->clEnqueueNDRangeKernel(gpu->queue, gpu->kernels[k], 2, NULL, items, NULL, 0, NULL, NULL),
              "starting a kernel");
    }
    check(gpu->clFinish(gpu->queue), "in a kernel");
    uploaded->decoding.counts = NULL; /* its counters are spent: a second run would append past their end */
}

void gpu_download(Gpu *gpu, Store *store, const Line *decoder) {
    const Uploaded *uploaded = &gpu->decoders[decoder->numbers[0]];
    const Decoding d = centernet_prepare(store, decoder);
    if (uploaded->bytes[DETECTIONS] != detection_bytes(&d) || uploaded->decoding.images != d.images) {
        fail("usage", "pipeline.txt has a download without its upload");
    }
    transfer(gpu, gpu->clEnqueueReadBuffer, uploaded, DETECTIONS, d.detections);
    transfer(gpu, gpu->clEnqueueReadBuffer, uploaded, COUNTS, d.counts);
    check(gpu->clFinish(gpu->queue), "in the download");
}

void gpu_close(Gpu *gpu) {
    for (int decoder = 0; decoder < MAX_DECODERS; decoder++) {
        for (int role = 0; role < BUFFER_COUNT; role++) {
            if (gpu->decoders[decoder].buffers[role]) gpu->clReleaseMemObject(gpu->decoders[decoder].buffers[role]);
        }
    }
    for (int i = 0; i < KERNEL_COUNT; i++) gpu->clReleaseKernel(gpu->kernels[i]);
    gpu->clReleaseProgram(gpu->program);
    gpu->clReleaseCommandQueue(gpu->queue);
    gpu->clReleaseContext(gpu->context);
    free(gpu);
}
