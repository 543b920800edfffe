#include "opencl.h"

enum { DEVICE_TYPE_GPU = 4, DEVICE_EXTENSIONS = 0x1030, MAX_PLATFORMS = 16 };
#define DEVICE_TYPE_ALL 0xffffffffu

#ifdef __LP64__
#define LIB "lib64"
#else
#define LIB "lib"
#endif

static const char *const CANDIDATES[] = {
#ifdef __APPLE__
    "/System/Library/Frameworks/OpenCL.framework/OpenCL",
#else
    "libOpenCL.so",
    "libOpenCL.so.1",
    "/vendor/" LIB "/libOpenCL.so",
    "/system/vendor/" LIB "/libOpenCL.so",
    "/system/" LIB "/libOpenCL.so",
    "/odm/" LIB "/libOpenCL.so",
    "libOpenCL-pixel.so",
    "/vendor/" LIB "/libOpenCL-pixel.so",
    "/vendor/" LIB "/egl/libGLES_mali.so",
    "/system/vendor/" LIB "/egl/libGLES_mali.so",
    "/vendor/" LIB "/libPVROCL.so",
    "/system/vendor/" LIB "/libPVROCL.so",
#endif
};

static char reason[512] = "No OpenCL library was found in the places where vendors keep it.";

void *opencl_function(const OpenCL *opencl, const char *name) {
    return opencl->find ? opencl->find(name) : dlsym(opencl->handle, name);
}

static bool find_device(OpenCL *opencl) {
    int32_t (*get_platforms)(uint32_t, void **, uint32_t *) = opencl_function(opencl, "clGetPlatformIDs");
    int32_t (*get_devices)(void *, uint64_t, uint32_t, void **, uint32_t *) = opencl_function(opencl, "clGetDeviceIDs");
    void *platforms[MAX_PLATFORMS];
    uint32_t count = 0;
    if (!get_platforms || !get_devices || get_platforms(MAX_PLATFORMS, platforms, &count) != 0) return false;
    const uint64_t kinds[] = {DEVICE_TYPE_GPU, DEVICE_TYPE_ALL};
    for (size_t kind = 0; kind < COUNT(kinds); kind++) {
        for (uint32_t i = 0; i < count && i < MAX_PLATFORMS; i++) {
            uint32_t found = 0;
            opencl->platform = platforms[i];
            if (get_devices(platforms[i], kinds[kind], 1, &opencl->device, &found) == 0 && found) return true;
        }
    }
    return false;
}

static bool try_library(const char *path, OpenCL *opencl) {
    *opencl = (OpenCL){.path = path, .handle = dlopen(path, RTLD_NOW | RTLD_LOCAL)};
    if (!opencl->handle) {
        /* A library that is there but does not load is worth telling about; an absent one is not. */
        const char *error = dlerror();
        FILE *file = path[0] == '/' ? fopen(path, "rb") : NULL;
        if (file) {
            fclose(file);
            snprintf(reason, sizeof reason, "%s does not load: %s", path, error ? error : "no reason given");
        }
        return false;
    }
    /* Pixel phones keep OpenCL off until this is called, and hand out its functions by name. */
    void (*enable)(void) = dlsym(opencl->handle, "enableOpenCL");
    if (enable) {
        enable();
        opencl->find = dlsym(opencl->handle, "loadOpenCLPointer");
    }
    if (find_device(opencl)) return true;
    snprintf(reason, sizeof reason, "%s loads, but has no OpenCL device.", path);
    return false;
}

const OpenCL *opencl_load(const char **why) {
    static OpenCL opencl;
    static bool tried, loaded;
    if (!tried) {
        tried = true;
        const char *chosen = getenv("DROIDBENCH_OPENCL_LIBRARY");
        if (chosen && *chosen) {
            snprintf(reason, sizeof reason, "The OpenCL library %s was not found.", chosen);
            loaded = try_library(chosen, &opencl);
        } else {
            for (size_t i = 0; i < COUNT(CANDIDATES) && !loaded; i++) loaded = try_library(CANDIDATES[i], &opencl);
        }
    }
    *why = loaded ? NULL : reason;
    return loaded ? &opencl : NULL;
}

bool opencl_has_fp16(const OpenCL *opencl) {
    static char extensions[1 << 15];
    int32_t (*get_info)(void *, uint32_t, size_t, void *, size_t *) = opencl_function(opencl, "clGetDeviceInfo");
    return get_info && get_info(opencl->device, DEVICE_EXTENSIONS, sizeof extensions - 1, extensions, NULL) == 0 &&
           strstr(extensions, "cl_khr_fp16");
}
