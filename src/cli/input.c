/* The files that a command analyses. */
#include "cli.h"

#include <stdlib.h>

DecantOptions input_options(const Call *call) {
    DecantOptions options = {.progress = terminal_shows_progress() ? terminal_progress : NULL};
    for (const Setting *s = call->settings; s < call->settings + call->setting_count; s++)
        if (s->option->configure) s->option->configure(&options, s->value);
    return options;
}

Decant *input_open(const Call *call, const char *path) {
    DecantOptions options = input_options(call);
    Decant *decant;
    DecantStatus status = decant_open(path, &options, &decant);
    if (status == DECANT_OK) return decant;
    input_close(decant, path, status);
    return NULL;
}

int input_close(Decant *decant, const char *path, DecantStatus status) {
    terminal_clear_progress();
    if (status != DECANT_OK) complain(path, "%s", decant_error(decant));
    decant_close(decant);
    return status == DECANT_OK ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

static void write_to_file(void *file, const char *bytes, size_t length) {
    if (length) fwrite(bytes, 1, length, file);
}

DecantWriter file_writer(FILE *file) { return (DecantWriter){write_to_file, file}; }
