/* Preloaded, it prints the most threads that ran at once. With REFUSE_THREADS set, none can be started. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static atomic_int running = 1, most = 1;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument) {
    if (getenv("REFUSE_THREADS")) return EAGAIN;
    const int now = ++running;
    for (int seen = most; now > seen && !atomic_compare_exchange_weak(&most, &seen, now);) continue;
    __typeof__(pthread_create) *real;
    *(void **)&real = dlsym(RTLD_NEXT, "pthread_create");
    return real(thread, attributes, run, argument);
}

int pthread_join(pthread_t thread, void **result) {
    __typeof__(pthread_join) *real;
    *(void **)&real = dlsym(RTLD_NEXT, "pthread_join");
    const int status = real(thread, result);
    running--;
    return status;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

__attribute__((destructor)) static void report(void) { fprintf(stderr, "threads: %d\n", most); }
