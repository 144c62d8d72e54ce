// What the benchmark's small C programs share: failing, and running on every core.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Ends the program unless the system call that concerns `what` succeeded.
static inline void require(int succeeded, const char *what) {
    if (!succeeded) {
        perror(what);
        exit(2);
    }
}

// Runs `work` on one thread per core that the process may use.
static inline void on_every_core(void *(*work)(void *)) {
    cpu_set_t allowed;
    require(sched_getaffinity(0, sizeof allowed, &allowed) == 0, "sched_getaffinity");
    int count = CPU_COUNT(&allowed);
    pthread_t threads[CPU_SETSIZE];
    for (int i = 0; i < count; i++)
        require((errno = pthread_create(&threads[i], NULL, work, NULL)) == 0, "pthread_create");
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}
