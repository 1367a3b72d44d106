#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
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

bool file_add(const Replacement *r, const char *bytes, size_t length) {
    while (length) {
        ssize_t count = write(r->descriptor, bytes, length);
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) return false;
        bytes += count;
        length -= (size_t)count;
    }
    return true;
}

bool file_start(Replacement *r, const char *path) {
    struct stat old;
    bool exists = !stat(path, &old);
    if (exists && access(path, W_OK)) return false;
    if (!realpath(path, r->target) && snprintf(r->target, PATH_MAX, "%s", path) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    r->descriptor = create_beside(r->target, r->temporary);
    if (r->descriptor >= 0 && exists)
        (void)fchmod(r->descriptor, old.st_mode & ACCESSPERMS); /* some file systems have no modes */
    return r->descriptor >= 0;
}

bool file_finish(const Replacement *r, bool keeps) {
    if (!close(r->descriptor) && keeps && !rename(r->temporary, r->target)) return true;
    int cause = errno;
    unlink(r->temporary);
    errno = cause;
    return false;
}

bool file_replace(const char *path, const char *bytes, size_t length, bool durably) {
    Replacement r;
    return file_start(&r, path) && file_finish(&r, file_add(&r, bytes, length) && !(durably && fsync(r.descriptor)));
}
