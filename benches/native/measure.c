// Runs a command with its standard output in a file, and prints its wall time in seconds and its
// peak resident memory in bytes. Exits as the command did.
//
//     measure OUTPUT COMMAND [ARG]...
//
// A child's peak starts at its parent's, which is why Python cannot measure this itself.
#include "common.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(int count, char **args) {
    if (count < 3) {
        fputs("usage: measure OUTPUT COMMAND [ARG]...\n", stderr);
        return 2;
    }
    int output = open(args[1], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    require(output >= 0, args[1]);

    double start = now();
    pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) {
        dup2(output, STDOUT_FILENO);
        execvp(args[2], args + 2);
        require(0, args[2]);
    }
    int status;
    struct rusage usage;
    require(wait4(child, &status, 0, &usage) == child, "wait4");
    printf("%.6f %ld\n", now() - start, usage.ru_maxrss * 1024);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
