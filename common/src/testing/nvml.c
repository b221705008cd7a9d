// A stand-in for libnvidia-ml.so.1, with one H100 at the PCI address 0000:17:00.0.
//
// NVML_FAKE changes its readings, as in "clock=1410,width=8". A value of "none" is not supported, "slow" takes a
// minute, and "rising" is one higher at each reading.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 3, NOT_FOUND = 6, MEMORY_CLOCK = 2 };

static int wide(const char *key, unsigned long long usual, unsigned long long *value) {
    static unsigned long long rising;
    const char *all = getenv("NVML_FAKE"), *text = all ? strstr(all, key) : NULL;
    if (text) text += strlen(key);
    if (text && !strncmp(text, "none", 4)) return NOT_SUPPORTED;
    if (text && !strncmp(text, "slow", 4)) sleep(60);
    *value = !text ? usual : !strncmp(text, "rising", 6) ? rising++ : strtoull(text, NULL, 0);
    return SUCCESS;
}

static int narrow(const char *key, unsigned usual, unsigned *value) {
    unsigned long long found = 0;
    const int status = wide(key, usual, &found);
    *value = found;
    return status;
}

#define READING(function, key, usual) \
    int function(void *gpu, unsigned *value) { return narrow(key, usual, value); }

READING(nvmlDeviceGetPowerUsage, "power=", 690000)
READING(nvmlDeviceGetEnforcedPowerLimit, "limit=", 700000)
READING(nvmlDeviceGetPowerManagementDefaultLimit, "default=", 700000)
READING(nvmlDeviceGetMemoryBusWidth, "bus=", 5120)
READING(nvmlDeviceGetCurrPcieLinkGeneration, "generation=", 5)
READING(nvmlDeviceGetCurrPcieLinkWidth, "width=", 16)
READING(nvmlDeviceGetMaxPcieLinkGeneration, "newest=", 5)
READING(nvmlDeviceGetMaxPcieLinkWidth, "widest=", 16)

int nvmlInit_v2(void) {
    unsigned ignored;
    return narrow("init=", 0, &ignored);
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **gpu) {
    *gpu = gpu;
    return strcmp(address, "0000:17:00.0") ? NOT_FOUND : SUCCESS;
}

int nvmlDeviceGetClockInfo(void *gpu, int kind, unsigned *value) { return narrow("clock=", 1980, value); }

int nvmlDeviceGetMaxClockInfo(void *gpu, int kind, unsigned *value) {
    return kind == MEMORY_CLOCK ? narrow("memory=", 2619, value) : narrow("top=", 1980, value);
}

int nvmlDeviceGetTemperature(void *gpu, int sensor, unsigned *value) { return narrow("heat=", 61, value); }

int nvmlDeviceGetCurrentClocksThrottleReasons(void *gpu, unsigned long long *value) { return wide("reasons=", 0, value); }

int nvmlDeviceGetTotalEccErrors(void *gpu, int is_uncorrected, int counter, unsigned long long *value) {
    return wide(is_uncorrected ? "fatal=" : "mended=", 0, value);
}
