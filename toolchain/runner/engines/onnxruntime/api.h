/* The part of ONNX Runtime's C API that the engine calls. The API is a table of functions which only ever grows,
 * so each is known by its position. They return NULL or a status, unless their type here says otherwise. */
#pragma once

#include "core/libc.h"

enum { ORT_API_VERSION = 14, ORT_LATER_API_VERSION = 24 };
enum { ORT_LOG_VERBOSE = 0, ORT_LOG_WARNING = 2, ORT_LOG_ERROR = 3 };
enum { ORT_NO_SUCH_FILE = 3, ORT_INVALID_PROTOBUF = 7, ORT_NOT_IMPLEMENTED = 9, ORT_INVALID_GRAPH = 10 };
enum { ORT_DEVICE_NPU = 2 };

typedef void OrtLog(void *data, int level, const char *category, const char *id, const char *place, const char *text);

/* position, result, name, parameters */
#define ORT_FUNCTIONS(X)                                                                                               \
    X(1, int, GetErrorCode, (const void *status))                                                                      \
    X(2, const char *, GetErrorMessage, (const void *status))                                                          \
    X(3, void *, CreateEnv, (int log_level, const char *log_id, void **env))                                           \
    X(4, void *, CreateEnvWithCustomLogger, (OrtLog *log, void *data, int log_level, const char *log_id, void **env))  \
    X(6, void *, DisableTelemetryEvents, (const void *env))                                                            \
    X(7, void *, CreateSession, (const void *env, const char *path, const void *options, void **session))              \
    X(9, void *, Run,                                                                                                  \
      (void *session, const void *run_options, char **input_names, void **inputs, size_t input_count,                  \
       char **output_names, size_t output_count, void **outputs))                                                      \
    X(10, void *, CreateSessionOptions, (void **options))                                                              \
    X(12, void *, CloneSessionOptions, (const void *options, void **copy))                                             \
    X(13, void *, SetSessionExecutionMode, (void *options, int mode))                                                  \
    X(14, void *, EnableProfiling, (void *options, const char *file_prefix))                                           \
    X(15, void *, DisableProfiling, (void *options))                                                                   \
    X(17, void *, DisableMemPattern, (void *options))                                                                  \
    X(19, void *, DisableCpuMemArena, (void *options))                                                                 \
    X(22, void *, SetSessionLogSeverityLevel, (void *options, int level))                                              \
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
    X(93, void, ReleaseStatus, (void *status))                                                                         \
    X(95, void, ReleaseSession, (void *session))                                                                       \
    X(96, void, ReleaseValue, (void *value))                                                                           \
    X(99, void, ReleaseTensorTypeAndShapeInfo, (void *info))                                                           \
    X(100, void, ReleaseSessionOptions, (void *options))                                                               \
    X(110, void *, SessionEndProfiling, (void *session, void *allocator, char **path))                                 \
    X(125, void *, GetAvailableProviders, (char ***names, int *count))                                                 \
    X(126, void *, ReleaseAvailableProviders, (char **names, int count))                                               \
    X(130, void *, AddSessionConfigEntry, (void *options, const char *key, const char *value))                         \
    X(216, void *, SessionOptionsAppendExecutionProvider,                                                              \
      (void *options, const char *provider, const char **keys, const char **values, size_t count))

/* Plug-ins and placement. These are NULL in a library from before 1.24. */
#define ORT_LATER_FUNCTIONS(X)                                                                                         \
    X(301, void *, RegisterExecutionProviderLibrary, (void *env, const char *name, const char *path))                  \
    X(303, void *, GetEpDevices, (const void *env, void ***devices, size_t *count))                                    \
    X(304, void *, SessionOptionsAppendExecutionProvider_V2,                                                           \
      (void *options, void *env, void **devices, size_t device_count, const char **keys, const char **values,          \
       size_t count))                                                                                                  \
    X(307, int, HardwareDevice_Type, (const void *hardware))                                                           \
    X(312, const char *, EpDevice_EpName, (const void *device))                                                        \
    X(316, const void *, EpDevice_Device, (const void *device))                                                        \
    X(407, void *, Session_GetEpGraphAssignmentInfo, (const void *session, void ***parts, size_t *count))              \
    X(408, void *, EpAssignedSubgraph_GetEpName, (const void *part, const char **name))                                \
    X(409, void *, EpAssignedSubgraph_GetNodes, (const void *part, void ***nodes, size_t *count))                      \
    X(410, void *, EpAssignedNode_GetName, (const void *node, const char **name))                                      \
    X(412, void *, EpAssignedNode_GetOperatorType, (const void *node, const char **type))

#define ORT_DECLARE(position, result, name, parameters) result(*name) parameters;
typedef struct {
    ORT_FUNCTIONS(ORT_DECLARE)
    ORT_LATER_FUNCTIONS(ORT_DECLARE)
} Ort;
extern Ort ort;

/* Fail with `cause`, unless the status is NULL or shows a more exact one. */
void check(void *status, const char *cause);

/* What OrtGetApiBase returns. */
typedef struct {
    void *const *(*GetApi)(uint32_t version);
    const char *(*GetVersionString)(void);
} OrtBase;
