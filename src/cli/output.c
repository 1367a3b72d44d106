#include "cli.h"

#include <signal.h>
#include <sys/stat.h>

static bool write_and_close(FILE *file, const char *bytes, size_t length) {
    if (!file) return false;
    bool written = fwrite(bytes, 1, length, file) == length;
    return !fclose(file) && written;
}

bool output_replace(const char *path, const char *bytes, size_t length) {
    struct stat old;
    bool exists = !stat(path, &old);
    if (exists && !S_ISREG(old.st_mode)) return write_and_close(fopen(path, "w"), bytes, length);

    /* An interruption waits until the temporary file has been renamed or removed. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    bool replaced = decant_replace_file(path, bytes, length);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return replaced;
}
