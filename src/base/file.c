#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int create_beside(const char *path, char temporary[PATH_MAX]) {
    const char *slash = strrchr(path, '/');
    for (unsigned attempt = 0;; attempt++) {
        snprintf(temporary, PATH_MAX, "%.*s.decant-%d-%u", slash ? (int)(slash + 1 - path) : 0, path, gettid(),
                 attempt);
        int descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
        if (descriptor >= 0 || errno != EEXIST) return descriptor;
    }
}

static bool write_all(int descriptor, const char *bytes, size_t length) {
    while (length) {
        ssize_t count = write(descriptor, bytes, length);
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) return false;
        bytes += count;
        length -= (size_t)count;
    }
    return true;
}

bool file_replace(const char *path, const char *bytes, size_t length, bool durably) {
    struct stat old;
    bool exists = !stat(path, &old);
    if (exists && access(path, W_OK)) return false;
    char target[PATH_MAX], temporary[PATH_MAX];
    if (realpath(path, target)) path = target;
    int descriptor = create_beside(path, temporary);
    if (descriptor < 0) return false;
    if (exists) (void)fchmod(descriptor, old.st_mode & ACCESSPERMS); /* some file systems have no modes */
    bool written = write_all(descriptor, bytes, length) && !(durably && fsync(descriptor));
    if (!close(descriptor) && written && !rename(temporary, path)) return true;
    int cause = errno;
    unlink(temporary);
    errno = cause;
    return false;
}
