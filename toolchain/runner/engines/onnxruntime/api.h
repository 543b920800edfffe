/* The part of ONNX Runtime's C API that the engine calls. The API is a table of functions which only ever grows,
 * so each is known by its position. They return NULL or a status, unless their type here says otherwise. */
#pragma once

#include "core/libc.h"

enum { ORT_API_VERSION = 14, ORT_LOG_WARNING = 2 };
enum { ORT_NOT_IMPLEMENTED = 9 };

/* position, result, name, parameters */
#define ORT_FUNCTIONS(X)                                                                                               \
    X(1, int, GetErrorCode, (const void *status))                                                                      \
    X(2, const char *, GetErrorMessage, (const void *status))                                                          \
    X(3, void *, CreateEnv, (int log_level, const char *log_id, void **env))                                           \
    X(6, void *, DisableTelemetryEvents, (const void *env))                                                            \
    X(7, void *, CreateSession, (const void *env, const char *path, const void *options, void **session))              \
    X(9, void *, Run,                                                                                                  \
      (void *session, const void *run_options, char **input_names, void **inputs, size_t input_count,                  \
       char **output_names, size_t output_count, void **outputs))                                                      \
    X(10, void *, CreateSessionOptions, (void **options))                                                              \
    X(13, void *, SetSessionExecutionMode, (void *options, int mode))                                                  \
    X(14, void *, EnableProfiling, (void *options, const char *file_prefix))                                           \
    X(17, void *, DisableMemPattern, (void *options))                                                                  \
    X(19, void *, DisableCpuMemArena, (void *options))                                                                 \
    X(23, void *, SetSessionGraphOptimizationLevel, (void *options, int level))                                        \
    X(24, void *, SetIntraOpNumThreads, (void *options, int threads))                                                  \
    X(25, void *, SetInterOpNumThreads, (void *options, int threads))                                                  \
    X(30, void *, SessionGetInputCount, (const void *session, size_t *count))                                          \
    X(31, void *, SessionGetOutputCount, (const void *session, size_t *count))                                         \
    X(36, void *, SessionGetInputName, (const void *session, size_t index, void *allocator, char **name))              \
    X(37, void *, SessionGetOutputName, (const void *session, size_t index, void *allocator, char **name))             \
    X(48, void *, CreateTensorAsOrtValue, (void *allocator, const int64_t *dims, size_t rank, int type, void **value)) \
    X(50, void *, IsTensor, (const void *value, int *is_tensor))                                                       \
    X(51, void *, GetTensorMutableData, (void *value, void **data))                                                    \
    X(60, void *, GetTensorElementType, (const void *info, int *type))                                                 \
    X(61, void *, GetDimensionsCount, (const void *info, size_t *rank))                                                \
    X(62, void *, GetDimensions, (const void *info, int64_t *dims, size_t rank))                                       \
    X(65, void *, GetTensorTypeAndShape, (const void *value, void **info))                                             \
    X(76, void *, AllocatorFree, (void *allocator, void *memory))                                                      \
    X(78, void *, GetAllocatorWithDefaultOptions, (void **allocator))                                                  \
    X(92, void, ReleaseEnv, (void *env))                                                                               \
    X(95, void, ReleaseSession, (void *session))                                                                       \
    X(96, void, ReleaseValue, (void *value))                                                                           \
    X(99, void, ReleaseTensorTypeAndShapeInfo, (void *info))                                                           \
    X(100, void, ReleaseSessionOptions, (void *options))                                                               \
    X(110, void *, SessionEndProfiling, (void *session, void *allocator, char **path))                                 \
    X(130, void *, AddSessionConfigEntry, (void *options, const char *key, const char *value))                         \
    X(216, void *, SessionOptionsAppendExecutionProvider,                                                              \
      (void *options, const char *provider, const char **keys, const char **values, size_t count))

/* What OrtGetApiBase returns. */
typedef struct {
    void *const *(*GetApi)(uint32_t version);
    const char *(*GetVersionString)(void);
} OrtBase;
