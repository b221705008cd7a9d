// An OpenCL platform that loads and names itself, then fails when asked for its devices.
#include <stddef.h>
#include <string.h>

enum { EXTENSIONS = 0x0904, OUT_OF_HOST_MEMORY = -6 };

static int describe(void *platform, unsigned what, size_t room, void *text, size_t *needed) {
    const char *answer = what == EXTENSIONS ? "cl_khr_icd" : "Broken";
    if (needed) *needed = strlen(answer) + 1;
    if (text) strncpy(text, answer, room);
    return 0;
}

static int list_devices(void) { return OUT_OF_HOST_MEMORY; }

static void *calls[256] = {[1] = describe, [2] = list_devices};
static void **platform = calls;

static int list_platforms(unsigned room, void **platforms, unsigned *count) {
    if (count) *count = 1;
    if (platforms) *platforms = &platform;
    return 0;
}

void *clGetExtensionFunctionAddress(const char *name) {
    if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return list_platforms;
    return strcmp(name, "clGetPlatformInfo") ? NULL : describe;
}
