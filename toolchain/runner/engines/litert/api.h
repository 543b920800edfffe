/* The part of LiteRT's C API that the engine calls. It changes between releases: this holds from 2.1.6 to 2.4.1.
 * Each name has the prefix LiteRt in the library. An int result is a status, and 0 is success. */
#pragma once

#include "core/tensor.h"

enum { ON_CPU = 1, ON_GPU = 2 };
enum { FOR_READING = 0, FOR_WRITING = 1 };

typedef struct {
    unsigned rank : 7;
    unsigned has_strides : 1;
    int32_t dims[MAX_RANK];
    uint32_t strides[MAX_RANK];
} Layout;

typedef struct {
    int element;
    Layout layout;
} TensorType;

typedef struct {
    const char *tag;
    int kind;
    uint64_t start_us, elapsed_us;
    size_t memory[6];
    uint64_t node, subgraph;
    int source;
} Event;

/* result, name, parameters */
#define LITERT_FUNCTIONS(X)                                                                                            \
    X(int, CreateEnvironment, (int option_count, const void *options, void **environment))                             \
    X(void, DestroyEnvironment, (void *environment))                                                                   \
    X(int, CreateModelFromFile, (void *environment, const char *path, void **model))                                   \
    X(void, DestroyModel, (void *model))                                                                               \
    X(int, CreateOptions, (void **options))                                                                            \
    X(void, DestroyOptions, (void *options))                                                                           \
    X(int, SetOptionsHardwareAccelerators, (void *options, int mask))                                                  \
    X(int, CreateOpaqueOptions, (const char *id, void *toml, void (*destroy)(void *), void **opaque))                  \
    X(int, AddOpaqueOptions, (void *options, void *opaque))                                                            \
    X(int, CreateCompiledModel, (void *environment, void *model, void *options, void **compiled))                      \
    X(void, DestroyCompiledModel, (void *compiled))                                                                    \
    X(int, CreateModelFromBuffer, (void *environment, const void *bytes, size_t size, void **model))                   \
    X(int, GetNumModelSignatures, (void *model, size_t *count))                                                        \
    X(int, GetSignatureKey, (void *signature, const char **key))                                                       \
    X(int, GetModelSignature, (void *model, size_t index, void **signature))                                           \
    X(int, GetSignatureSubgraph, (void *signature, void **graph))                                                      \
    X(int, GetNumSignatureInputs, (void *signature, size_t *count))                                                    \
    X(int, GetNumSignatureOutputs, (void *signature, size_t *count))                                                   \
    X(int, GetSignatureInputTensorByIndex, (void *signature, size_t index, void **tensor))                             \
    X(int, GetSignatureOutputTensorByIndex, (void *signature, size_t index, void **tensor))                            \
    X(int, GetSubgraphInput, (void *graph, size_t index, void **tensor))                                               \
    X(int, GetSubgraphOutput, (void *graph, size_t index, void **tensor))                                              \
    X(int, GetTensorName, (void *tensor, const char **name))                                                           \
    X(int, GetRankedTensorType, (void *tensor, TensorType *type))                                                      \
    X(int, CompiledModelResizeInputTensor,                                                                             \
      (void *compiled, size_t signature, size_t index, const int32_t *dims, size_t rank))                              \
    X(int, GetCompiledModelOutputTensorLayouts,                                                                        \
      (void *compiled, size_t signature, size_t count, Layout *layouts, bool reallocate))                              \
    X(int, GetCompiledModelInputBufferRequirements, (void *compiled, size_t signature, size_t index, void **needs))    \
    X(int, GetCompiledModelOutputBufferRequirements, (void *compiled, size_t signature, size_t index, void **needs))   \
    X(int, CreateManagedTensorBufferFromRequirements,                                                                  \
      (void *environment, const TensorType *type, void *needs, void **buffer))                                         \
    X(int, CreateTensorBufferFromHostMemory,                                                                           \
      (const TensorType *type, void *memory, size_t bytes, void (*release)(void *), void **buffer))                    \
    X(void, DestroyTensorBuffer, (void *buffer))                                                                       \
    X(int, GetTensorBufferPackedSize, (void *buffer, size_t *bytes))                                                   \
    X(int, LockTensorBuffer, (void *buffer, void **data, int mode))                                                    \
    X(int, UnlockTensorBuffer, (void *buffer))                                                                         \
    X(int, RunCompiledModel,                                                                                           \
      (void *compiled, size_t signature, size_t input_count, void **inputs, size_t output_count, void **outputs))

#define LITERT_GPU_FUNCTIONS(X)                                                                                        \
    X(int, GetNumTensorBufferRequirementsSupportedBufferTypes, (void *needs, int *count))                              \
    X(int, GetTensorBufferRequirementsSupportedTensorBufferType, (void *needs, int index, int *type))

#define LITERT_PROFILE_FUNCTIONS(X)                                                                                    \
    X(int, CompiledModelGetProfiler, (void *compiled, void **profiler))                                                \
    X(int, StartProfiler, (void *profiler))                                                                            \
    X(int, ResetProfiler, (void *profiler))                                                                            \
    X(int, GetNumProfilerEvents, (void *profiler, int *count))                                                         \
    X(int, GetProfilerEvents, (void *profiler, int count, Event *events))                                              \
    X(int, GetNumSubgraphOps, (void *graph, size_t *count))                                                            \
    X(int, GetSubgraphOp, (void *graph, size_t index, void **op))                                                      \
    X(int, GetOpCode, (void *op, int *code))                                                                           \
    X(int, GetNumOpInputs, (void *op, size_t *count))                                                                  \
    X(int, GetOpInput, (void *op, size_t index, void **tensor))                                                        \
    X(int, GetOpOutput, (void *op, size_t index, void **tensor))

/* These are NULL in the releases that lack them. */
#define LITERT_LATER_FUNCTIONS(X)                                                                                      \
    X(int, CompiledModelIsNonCpuFullyAccelerated, (void *compiled, bool *fully))                                       \
    X(int, CompiledModelGetDelegationMetrics, (void *compiled, void **metrics))                                        \
    X(int, GetDelegationMetricsTotalNodeCount, (void *metrics, int *count))                                            \
    X(int, GetNumDelegationMetricsAccelerators, (void *metrics, size_t *count))                                        \
    X(int, GetDelegationMetricsAccelerator, (void *metrics, size_t index, void **accelerator))                         \
    X(int, GetAcceleratorDelegationMetricsHardwareType, (void *accelerator, int *mask))                                \
    X(int, GetAcceleratorDelegationMetricsDelegatedNodeCount, (void *accelerator, int *count))

#define LITERT_DECLARE(result, name, parameters) result(*name) parameters;
typedef struct {
    LITERT_FUNCTIONS(LITERT_DECLARE)
    LITERT_GPU_FUNCTIONS(LITERT_DECLARE)
    LITERT_PROFILE_FUNCTIONS(LITERT_DECLARE)
    LITERT_LATER_FUNCTIONS(LITERT_DECLARE)
} LiteRt;

extern LiteRt litert;

/* LiteRT gives a bare status, and the reason to its log. */
void litert_check(int status, const char *cause, const char *name);
#define CALL(cause, name, ...) litert_check(litert.name(__VA_ARGS__), cause, #name)

/* gpu.c */
void gpu_require_opencl(bool fp16);
void gpu_options(char *toml, size_t size, bool fp16, const char *kernel_cache, uint64_t model_key);
/* Whether the API shows the model to have been offered to OpenCL. It fails if LiteRT chose another GPU API. */
bool gpu_prove(void *compiled, size_t signature, size_t input_count, size_t output_count);
/* Over the operators of every model proved so far. Negative if the API cannot tell. */
double gpu_cpu_op_share(void);
/* Put a pattern in an output's buffer, and warn if a run has left it there. */
void gpu_mark_unwritten(void *buffer, const Tensor *output);
void gpu_check_written(const Tensor *output);

/* file.c */
/* A copy of the file whose free dimensions are saved as these inputs have them, or NULL if they already are. */
void *file_with_shapes(const char *path, const char *signature, const Tensor *inputs, size_t count, size_t *size);
/* A hash of the file's content and these shapes. */
uint64_t file_key(const char *path, const char *signature, const Tensor *inputs, size_t count);

/* data_sized.c */
enum { MOST_FREE_OUTPUTS = 1024 };
typedef struct {
    bool any, each[MOST_FREE_OUTPUTS]; /* whether an output has a free dimension, which the API does not tell */
    bool by_data;                      /* the data may decide it, and not the inputs' shapes alone */
} FreeOutputs;
/* A copy of the file in which LiteRT can run such outputs, or NULL if it needs none. */
void *file_with_casts(const char *path, const char *signature, FreeOutputs *found, size_t *size);

/* sides.c: a signature's inputs and outputs. The runtime wants them in the signature's order; we keep the graph's. */
typedef struct {
    size_t count;
    void **buffers;    /* in the signature's order */
    size_t *rooms;     /* their sizes in bytes, likewise */
    size_t *slots;     /* where each of `tensors` is among the buffers */
    TensorType *types; /* as the file has them */
    Tensor *tensors;
} Side;

typedef struct {
    /* The engine sets these. */
    void *environment, *compiled, *signature, *graph;
    size_t signature_number;
    bool on_gpu;
    FreeOutputs free;

    Side inputs, outputs;
    Layout *layouts;    /* the outputs', in the signature's order */
    size_t *capacities; /* of the outputs' data */
    bool resized, has_run;
} Sides;

void sides_open(Sides *sides, const Tensor *inputs, size_t count);
void sides_resize(Sides *sides, const Tensor *inputs);
void sides_upload(Sides *sides, size_t index, const void *data);
void sides_download(Sides *sides);
void sides_close(Sides *sides);

/* profile.c */
typedef struct Profile Profile;
Profile *profile_open(void *compiled, void *graph, bool resized, const char *accelerator); /* NULL on the CPU */
void profile_round(Profile *profile, bool measured);
void profile_print(Profile *profile);
void profile_close(Profile *profile);
