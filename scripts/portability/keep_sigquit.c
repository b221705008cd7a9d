// Wine ends a process's threads with SIGQUIT. Once PoCL has compiled a kernel, LLVM has its own handler for that, which
// lasts for one signal. A second thread's signal could then kill the process as it exits, so this keeps Wine's handler.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>

int sigaction(int number, const struct sigaction *action, struct sigaction *earlier) {
    int (*real)(int, const struct sigaction *, struct sigaction *) = dlsym(RTLD_NEXT, "sigaction");
    return real(number, number == SIGQUIT && action && action->sa_flags & SA_RESETHAND ? 0 : action, earlier);
}
