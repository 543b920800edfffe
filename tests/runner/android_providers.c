/* For what only Android's ONNX Runtime has. This is the real library, REAL, with an XNNPACK and an NNAPI provider
 * that print their settings and take no node. Like a release before 1.24, it has no record of placement.
 * It is libneuralnetworks.so too, with the DEVICE_TYPES given. With MINIMAL it does not log its nodes either. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SET_LOG_LEVEL = 22, APPEND_PROVIDER = 216, GET_ASSIGNMENTS = 407, FUNCTIONS = 413 };
typedef struct {
    void *const *(*get_api)(uint32_t);
    void *get_version;
} Base;
static const Base *real;

static void *append(void *options, const char *name, const char **keys, const char **values, size_t count) {
    (void)options;
    for (size_t i = 0; i < count; i++) fprintf(stderr, "%s %s=%s\n", name, keys[i], values[i]);
    return NULL;
}

static void *ignore(void) { return NULL; }

static void *const *get_api(uint32_t version) {
    static void *table[FUNCTIONS];
    memcpy(table, real->get_api(version), sizeof table);
    table[APPEND_PROVIDER] = append;
    table[GET_ASSIGNMENTS] = NULL;
    if (getenv("MINIMAL")) table[SET_LOG_LEVEL] = ignore;
    return table;
}

const Base *OrtGetApiBase(void) {
    static Base base = {get_api, NULL};
    real = ((const Base *(*)(void))dlsym(dlopen(getenv("REAL"), RTLD_NOW), "OrtGetApiBase"))();
    base.get_version = real->get_version;
    return &base;
}

void *OrtSessionOptionsAppendExecutionProvider_Nnapi(void *options, uint32_t flags) {
    (void)options;
    fprintf(stderr, "NNAPI flags=%u\n", flags);
    return NULL;
}

int ANeuralNetworks_getDeviceCount(uint32_t *count) { return *count = (uint32_t)strlen(getenv("DEVICE_TYPES")), 0; }
int ANeuralNetworks_getDevice(uint32_t index, char **device) { return *device = getenv("DEVICE_TYPES") + index, 0; }
int ANeuralNetworksDevice_getType(char *device, int32_t *type) { return *type = *device - '0', 0; }
