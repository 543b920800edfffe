/* Load the device's OpenCL library, and name its device in one JSON line. */
#include "backends/opencl.h"
#include "core/lines.h"

enum { PLATFORM_NAME = 0x0902, DEVICE_NAME = 0x102b, DEVICE_VERSION = 0x102f };

static void print_info(const OpenCL *opencl, const char *key, const char *function, void *object, uint32_t item) {
    int32_t (*get_info)(void *, uint32_t, size_t, void *, size_t *) = opencl_function(opencl, function);
    char text[1024] = "";
    line_text(key, get_info && get_info(object, item, sizeof text - 1, text, NULL) == 0 ? text : NULL);
}

int main(int argc, char **argv) {
    (void)argc, (void)argv;
    lines_take_stdout();
    const char *why;
    const OpenCL *opencl = opencl_load(&why);
    line_begin("opencl");
    if (opencl) {
        line_text("library", opencl->path);
        print_info(opencl, "platform", "clGetPlatformInfo", opencl->platform, PLATFORM_NAME);
        print_info(opencl, "device", "clGetDeviceInfo", opencl->device, DEVICE_NAME);
        print_info(opencl, "version", "clGetDeviceInfo", opencl->device, DEVICE_VERSION);
        line_flag("fp16", opencl_has_fp16(opencl));
    } else {
        line_text("error", why);
    }
    line_end();
    _exit(opencl ? 0 : 1); /* some drivers take minutes to unload */
}
