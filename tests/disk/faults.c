/* Makes the n-th write, sync or rename under one folder fail. Load it with LD_PRELOAD.
 *
 * It stands below Python, so it also sees what HDF5, SQLite and Arrow write.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static char folder[PATH_MAX];
static int calls, failures, first_failure, error_number, lasts, is_short;

/* If the fault `lasts`, all later calls fail too. If it `is_short`, the first failing write
 * stores half of its bytes and reports that, as a disk does when it fills up. */
void arm(const char *path, int n, int error, int lasting, int short_write) {
    strcpy(folder, path);
    calls = failures = 0;
    first_failure = n, error_number = error, lasts = lasting, is_short = short_write;
}

int calls_seen(void) { return calls; }

static int is_inside(const char *path) {
    return folder[0] && strncmp(path, folder, strlen(folder)) == 0;
}

static int fails(void) {
    int n = __atomic_add_fetch(&calls, 1, __ATOMIC_SEQ_CST);
    if (!first_failure || n < first_failure || (n > first_failure && !lasts)) return 0;
    __atomic_add_fetch(&failures, 1, __ATOMIC_SEQ_CST);
    errno = error_number;
    return 1;
}

static int file_fails(int descriptor) {
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 && is_inside(path) && fails();
}

static int path_fails(const char *name) {
    char path[PATH_MAX];
    return realpath(name, path) && is_inside(path) && fails();
}

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define WRITE(name, parameters, ...)                                   \
    ssize_t name parameters {                                          \
        if (file_fails(fd)) {                                          \
            if (!is_short || failures > 1 || size < 2) return -1;      \
            size /= 2;                                                 \
        }                                                              \
        return REAL(name)(__VA_ARGS__);                                \
    }
#define CALL(type, name, test, parameters, ...) \
    type name parameters { return test ? -1 : REAL(name)(__VA_ARGS__); }

WRITE(write, (int fd, const void *data, size_t size), fd, data, size)
WRITE(pwrite, (int fd, const void *data, size_t size, off_t at), fd, data, size, at)
WRITE(pwrite64, (int fd, const void *data, size_t size, off64_t at), fd, data, size, at)
CALL(ssize_t, writev, file_fails(fd), (int fd, const struct iovec *parts, int n), fd, parts, n)
CALL(int, ftruncate64, file_fails(fd), (int fd, off64_t size), fd, size)
CALL(int, fsync, file_fails(fd), (int fd), fd)
CALL(int, fdatasync, file_fails(fd), (int fd), fd)
CALL(int, rename, path_fails(from), (const char *from, const char *to), from, to)
CALL(int, renameat, path_fails(from), (int a, const char *from, int b, const char *to), a, from, b, to)
