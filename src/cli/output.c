#include "cli.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool write_and_close(FILE *file, const char *bytes, size_t length) {
    if (!file) return false;
    bool written = fwrite(bytes, 1, length, file) == length;
    return !fclose(file) && written;
}

static bool write_beside(const char *path, mode_t mode, const char *bytes, size_t length) {
    const char *slash = strrchr(path, '/');
    char temporary[PATH_MAX];
    snprintf(temporary, sizeof temporary, "%.*s.decant-XXXXXX", slash ? (int)(slash + 1 - path) : 0, path);
    int descriptor = mkstemp(temporary);
    if (descriptor < 0) return false;
    (void)fchmod(descriptor, mode); /* some file systems have no modes */
    if (write_and_close(fdopen(descriptor, "w"), bytes, length) && !rename(temporary, path)) return true;
    int cause = errno;
    unlink(temporary);
    errno = cause;
    return false;
}

bool output_replace(const char *path, const char *bytes, size_t length) {
    struct stat old;
    bool exists = !stat(path, &old);
    if (exists && !S_ISREG(old.st_mode)) return write_and_close(fopen(path, "w"), bytes, length);
    if (exists && access(path, W_OK)) return false;
    mode_t mask = umask(0);
    umask(mask);
    char target[PATH_MAX]; /* a symbolic link stays one */
    if (realpath(path, target)) path = target;

    /* An interruption waits until the temporary file has been renamed or removed. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    bool replaced = write_beside(path, exists ? old.st_mode & ACCESSPERMS : DEFFILEMODE & ~mask, bytes, length);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return replaced;
}
