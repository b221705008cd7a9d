// Stands between an executable and the OpenCL loader, and makes PoCL's devices answer as other hardware does.
// Build it as a shared library that needs libOpenCL.so.1, and name it in OPENCL_DYLIB_PATH.
//
// DISGUISE_0, DISGUISE_1   traits of that device, as in "type=4,units=96,vendor=Intel"
// DISGUISE_PLATFORM        the platform's name
// DISGUISE_KERNEL_GROUP    every kernel's largest work-group
// DISGUISE_TICK            nanoseconds for each one that the device's clock counts
// DISGUISE_FLIP            "KERNEL ARGUMENT LAUNCH": one bit of that buffer is flipped after that launch of that kernel
// DISGUISE_SAVE            a folder; programs are saved there with their options, and not built
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define LOADER(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

enum { PLATFORM_NAME = 0x0902, KERNEL_WORK_GROUP_SIZE = 0x11b0, PROGRAM_SOURCE = 0x1164, BUILD_PROGRAM_FAILURE = -11 };
enum { KERNEL_NAME = 0x1190, MEMORY_SIZE = 0x1102, MOST_KERNELS = 1024 };

// A size of 0 is text.
static const struct {
    const char *key;
    unsigned query;
    size_t size;
} TRAITS[] = {
    {"type=", 0x1000, 8},  {"units=", 0x1002, 4},  {"group=", 0x1004, 8},   {"local=", 0x1023, 8},
    {"f64=", 0x1032, 8},   {"shared=", 0x1035, 4}, {"eus=", 0x4254, 4},     {"name=", 0x102b, 0},
    {"vendor=", 0x102c, 0}, {"version=", 0x102f, 0}, {"extensions=", 0x1030, 0}, {"language=", 0x103d, 0},
    {"driver=", 0x102d, 0}, {"major=", 0x4000, 4}, {"minor=", 0x4001, 4}, {"bus=", 0x4008, 4},
    {"slot=", 0x4009, 4},  {"width=", 0x103a, 4},  {"board=", 0x4038, 0},   {"clock=", 0x100c, 4},
    {"lanes=", 0x4108, 8}, {"free=", 0x4039, 8},   {"memory=", 0x101f, 8},  {"buffer=", 0x1010, 8},
    {"topology=", 0x4037, 24},
};

static void *devices[2];

int clGetProgramInfo(void *program, unsigned query, size_t room, void *value, size_t *size);

int clGetPlatformInfo(void *platform, unsigned query, size_t room, void *value, size_t *size) {
    const char *name = getenv("DISGUISE_PLATFORM");
    if (!name || query != PLATFORM_NAME) return LOADER(clGetPlatformInfo)(platform, query, room, value, size);
    if (size) *size = strlen(name) + 1;
    if (value) snprintf(value, room, "%s", name);
    return 0;
}

int clGetDeviceIDs(void *platform, uint64_t type, unsigned room, void **found, unsigned *count) {
    LOADER(clGetDeviceIDs)(platform, type, 2, devices, NULL);
    return LOADER(clGetDeviceIDs)(platform, type, room, found, count);
}

int clGetDeviceInfo(void *device, unsigned query, size_t room, void *value, size_t *size) {
    const char *traits = getenv(device == devices[0] ? "DISGUISE_0" : "DISGUISE_1");
    for (size_t i = 0; traits && i < sizeof TRAITS / sizeof *TRAITS; i++) {
        const char *text = strstr(traits, TRAITS[i].key);
        if (TRAITS[i].query != query || !text) continue;
        text += strlen(TRAITS[i].key);
        const uint64_t number = strtoull(text, NULL, 0);
        const size_t length = strcspn(text, ",");
        if (size) *size = TRAITS[i].size ? TRAITS[i].size : length + 1;
        // AMD's topology starts with its kind, and ends with the bus, the device and the function.
        if (value && TRAITS[i].size == 24) memcpy(value, (char[24]){[0] = 1, [21] = number}, 24);
        else if (value && TRAITS[i].size) memcpy(value, &number, TRAITS[i].size);
        else if (value) snprintf(value, room, "%.*s", (int)length, text);
        return 0;
    }
    return LOADER(clGetDeviceInfo)(device, query, room, value, size);
}

int clGetKernelWorkGroupInfo(void *kernel, void *device, unsigned query, size_t room, size_t *value, size_t *size) {
    const char *most = getenv("DISGUISE_KERNEL_GROUP");
    const int status = LOADER(clGetKernelWorkGroupInfo)(kernel, device, query, room, value, size);
    if (most && value && query == KERNEL_WORK_GROUP_SIZE) *value = atoi(most);
    return status;
}

int clGetEventProfilingInfo(void *event, unsigned query, size_t room, uint64_t *value, size_t *size) {
    const char *tick = getenv("DISGUISE_TICK");
    const int status = LOADER(clGetEventProfilingInfo)(event, query, room, value, size);
    if (tick && value) *value /= atoi(tick);
    return status;
}

int clBuildProgram(void *program, unsigned count, void **on, const char *options, void *notify, void *data) {
    static int saved;
    const char *folder = getenv("DISGUISE_SAVE");
    if (!folder) return LOADER(clBuildProgram)(program, count, on, options, notify, data);
    size_t size = 0;
    clGetProgramInfo(program, PROGRAM_SOURCE, 0, NULL, &size);
    char *source = malloc(size), path[4096];
    clGetProgramInfo(program, PROGRAM_SOURCE, size, source, NULL);
    snprintf(path, sizeof path, "%s/%d-%d.cl", folder, getpid(), saved++);
    FILE *file = fopen(path, "w");
    if (file) fprintf(file, "// %s\n%s", options, source), fclose(file);
    free(source);
    return BUILD_PROGRAM_FAILURE;
}

int clGetKernelInfo(void *kernel, unsigned query, size_t room, void *value, size_t *size);
int clGetMemObjectInfo(void *buffer, unsigned query, size_t room, void *value, size_t *size);
int clEnqueueReadBuffer(void *queue, void *buffer, unsigned blocks, size_t at, size_t size, void *to, unsigned, void *, void *);
int clEnqueueWriteBuffer(void *queue, void *buffer, unsigned blocks, size_t at, size_t size, void *from, unsigned, void *, void *);

static struct {
    void *kernel, *buffer;
} victims[MOST_KERNELS];
static long victim_count, launches_left;

int clSetKernelArg(void *kernel, unsigned index, size_t size, void *const *value) {
    const char *flip = getenv("DISGUISE_FLIP");
    char wanted[64], name[256] = "";
    unsigned argument;
    long launch;
    if (flip && sscanf(flip, "%63s %u %ld", wanted, &argument, &launch) == 3 && index == argument) {
        clGetKernelInfo(kernel, KERNEL_NAME, sizeof name, name, NULL);
        if (!strcmp(name, wanted) && victim_count < MOST_KERNELS) {
            if (!victim_count) launches_left = launch, srand(launch);
            victims[victim_count].kernel = kernel, victims[victim_count++].buffer = *value;
        }
    }
    return LOADER(clSetKernelArg)(kernel, index, size, value);
}

int clEnqueueNDRangeKernel(void *queue, void *kernel, unsigned sides, void *offset, void *items, void *group,
                           unsigned waits, void *events, void *event) {
    const int status = LOADER(clEnqueueNDRangeKernel)(queue, kernel, sides, offset, items, group, waits, events, event);
    long own = victim_count - 1;
    while (own >= 0 && victims[own].kernel != kernel) own--;
    if (own < 0 || --launches_left != 0) return status;
    size_t bytes = 0;
    unsigned char byte;
    struct timespec now;
    clGetMemObjectInfo(victims[own].buffer, MEMORY_SIZE, sizeof bytes, &bytes, NULL);
    const size_t at = (size_t)rand() % bytes;
    clEnqueueReadBuffer(queue, victims[own].buffer, 1, at, 1, &byte, 0, NULL, NULL);
    byte ^= 1 << rand() % 8;
    clEnqueueWriteBuffer(queue, victims[own].buffer, 1, at, 1, &byte, 0, NULL, NULL);
    clock_gettime(CLOCK_REALTIME, &now);
    fprintf(stderr, "flipped byte %zu at %.3f\n", at, now.tv_sec + 1e-9 * now.tv_nsec);
    return status;
}
