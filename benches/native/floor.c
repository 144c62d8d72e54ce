// The read floor: walks a directory and visits every byte of every file on all cores, parsing
// nothing. Prints the number of files and of bytes, and a sum that keeps the visit honest.
//
//     floor read|mmap|evict DIRECTORY
//
// `evict` instead drops the files' contents from the page cache, for a cold run.
#include "common.h"

#include <dirent.h>
#include <sys/mman.h>
#include <sys/stat.h>

// A buffer that stays in a core's cache, and the share of a large file that one thread takes.
enum { BUFFER = 256 << 10, PIECE = 8 << 20, MOST_TASKS = 1 << 24 };

struct task {
    int is_directory;
    off_t offset;
    char path[];
};

struct tally {
    uint64_t files, bytes, sum;
};

static enum { READ, MMAP, EVICT } mode;
// Tasks are only ever appended, so reading starts while the walk goes on, without a lock.
static _Atomic(struct task *) tasks[MOST_TASKS];
static atomic_long added, claimed, unfinished;
static _Atomic uint64_t files, bytes, sum;

static void add(const char *prefix, const char *name, int is_directory, off_t offset) {
    struct task *task = malloc(sizeof *task + strlen(prefix) + strlen(name) + 2);
    long index = added++;
    errno = ENOMEM;
    require(task != NULL && index < MOST_TASKS - CPU_SETSIZE, name);
    task->is_directory = is_directory;
    task->offset = offset;
    strcpy(stpcpy(stpcpy(task->path, prefix), name), is_directory ? "/" : "");
    unfinished++;
    tasks[index] = task;
}

static void list(const char *path) {
    DIR *directory = opendir(path);
    require(directory != NULL, path);
    for (struct dirent *entry; (entry = readdir(directory));) {
        if (entry->d_name[0] == '.')
            continue;
        struct stat status;
        if (entry->d_type == DT_UNKNOWN) {
            require(fstatat(dirfd(directory), entry->d_name, &status, 0) == 0, entry->d_name);
            entry->d_type = IFTODT(status.st_mode);
        }
        add(path, entry->d_name, entry->d_type == DT_DIR, 0);
    }
    closedir(directory);
}

static void visit(const unsigned char *text, size_t length, struct tally *tally) {
    uint64_t total = 0, word;
    size_t at = 0;
    for (; at + sizeof word <= length; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        total += word;
    }
    for (; at < length; at++)
        total += text[at];
    tally->sum += total;
    tally->bytes += length;
}

// The length of the task's piece. The first piece of a file hands out the others.
static size_t claim_piece(int file, const struct task *task) {
    struct stat status;
    require(fstat(file, &status) == 0, task->path);
    for (off_t offset = PIECE; task->offset == 0 && offset < status.st_size; offset += PIECE)
        add("", task->path, 0, offset);
    return status.st_size - task->offset < PIECE ? status.st_size - task->offset : PIECE;
}

static void read_piece(int file, const struct task *task, struct tally *tally) {
    static _Thread_local _Alignas(64) unsigned char buffer[BUFFER];
    for (off_t done = 0; done < PIECE; done += BUFFER) {
        ssize_t length = pread(file, buffer, BUFFER, task->offset + done);
        require(length >= 0, task->path);
        visit(buffer, length, tally);
        if (length < BUFFER)
            return;
        // Only now is it worth a system call to learn the size.
        if (done == 0)
            claim_piece(file, task);
    }
}

static void map_piece(int file, const struct task *task, struct tally *tally) {
    size_t length = claim_piece(file, task);
    if (length == 0)
        return;
    void *text = mmap(NULL, length, PROT_READ, MAP_SHARED, file, task->offset);
    require(text != MAP_FAILED, task->path);
    visit(text, length, tally);
    munmap(text, length);
}

static void process(const struct task *task, struct tally *tally) {
    int file = open(task->path, O_RDONLY);
    require(file >= 0, task->path);
    tally->files += task->offset == 0;
    if (mode == READ)
        read_piece(file, task, tally);
    else if (mode == MMAP)
        map_piece(file, task, tally);
    else
        require((errno = posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED)) == 0, task->path);
    close(file);
}

static const struct task *next_task(void) {
    long index = claimed++;
    while (tasks[index] == NULL && unfinished > 0)
        sched_yield();
    return tasks[index];
}

static void *work(void *unused) {
    // Threads that share a descriptor table queue for its lock. Where this is refused, they do.
    unshare(CLONE_FILES);
    struct tally tally = {0};
    for (const struct task *task; (task = next_task()); unfinished--) {
        if (task->is_directory)
            list(task->path);
        else
            process(task, &tally);
    }
    files += tally.files;
    bytes += tally.bytes;
    sum += tally.sum;
    return unused;
}

int main(int count, char **args) {
    if (count != 3) {
        fputs("usage: floor read|mmap|evict DIRECTORY\n", stderr);
        return 2;
    }
    mode = strcmp(args[1], "read") == 0 ? READ : strcmp(args[1], "mmap") == 0 ? MMAP : EVICT;
    require(chdir(args[2]) == 0, args[2]);
    add("", ".", 1, 0);
    on_every_core(work);
    printf("%ju %ju %ju\n", (uintmax_t)files, (uintmax_t)bytes, (uintmax_t)sum);
    return 0;
}
