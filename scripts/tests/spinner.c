// Preloaded into a benchmark, this is a runtime whose worker never sleeps.
#include <pthread.h>

static void *spin(void *unused) {
    for (;;) __asm__ volatile("");
}

__attribute__((constructor)) static void start(void) {
    pthread_t thread;
    pthread_create(&thread, 0, spin, 0);
}
