/* The file that -o names. A regular one is replaced in one step, or left as it was. */
#include "cli.h"

#include <errno.h>
#include <sys/stat.h>

static bool start(Output *output) {
    struct stat old;
    output->is_started = true;
    if (!stat(output->path, &old) && !S_ISREG(old.st_mode)) return (output->device = fopen(output->path, "w"));

    /* An interruption waits until the temporary file has been renamed or removed. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &output->blocked);
    output->replacement = decant_replacement_start(output->path);
    if (!output->replacement) sigprocmask(SIG_SETMASK, &output->blocked, NULL);
    return output->replacement;
}

static ssize_t add(void *context, const char *bytes, size_t length) {
    Output *output = context;
    if (!output->is_started && !start(output)) output->error = errno;
    if (output->error) return (ssize_t)length;
    bool is_written = output->device ? fwrite(bytes, 1, length, output->device) == length
                                     : decant_replacement_add(output->replacement, bytes, length);
    if (!is_written) output->error = errno;
    return (ssize_t)length;
}

FILE *output_stream(Output *output) { return fopencookie(output, "w", (cookie_io_functions_t){.write = add}); }

bool output_finish(Output *output, bool keeps) {
    if (keeps) add(output, "", 0);
    if (output->device && fclose(output->device) && !output->error) output->error = errno;
    if (output->replacement) {
        keeps &= !output->error;
        if (!decant_replacement_finish(output->replacement, keeps) && keeps) output->error = errno;
        sigprocmask(SIG_SETMASK, &output->blocked, NULL);
    }
    errno = output->error;
    return !output->error;
}

bool output_replace(const char *path, const char *bytes, size_t length) {
    Output output = {path};
    add(&output, bytes, length);
    return output_finish(&output, true);
}
