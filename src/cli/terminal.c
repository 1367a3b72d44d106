/* What a person sees besides the result: messages and the progress bar. */
#include "cli.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BAR_WIDTH = 30, NOT_DRAWN = -1 };

/* There is one terminal, so there is one bar. */
static int drawn_percent = NOT_DRAWN;

static bool is_terminal(FILE *stream) {
    const char *kind = getenv("TERM");
    return isatty(fileno(stream)) && !(kind && !strcmp(kind, "dumb"));
}

bool terminal_has_colour(FILE *stream) {
    const char *refusal = getenv("NO_COLOR");
    return is_terminal(stream) && !(refusal && *refusal);
}

bool terminal_shows_progress(void) { return is_terminal(stderr); }

void terminal_progress(void *context, const char *phase, size_t done, size_t total) {
    (void)context;
    int percent = total ? (int)(100 * done / total) : 100;
    if (percent == drawn_percent) return;
    drawn_percent = percent;
    char bar[BAR_WIDTH + 1] = {0};
    for (int i = 0; i < BAR_WIDTH; i++) bar[i] = i < percent * BAR_WIDTH / 100 ? '#' : '.';
    fprintf(stderr, "\r[%s] %3d%% %s\033[K", bar, percent, phase);
}

void terminal_clear_progress(void) {
    if (drawn_percent != NOT_DRAWN) fputs("\r\033[K", stderr);
    drawn_percent = NOT_DRAWN;
}

void print_escaped(FILE *out, const char *text) {
    static const char special[] = "\\\n\r\t";
    for (const char *end = text + strlen(text); text < end;) {
        size_t length = decant_printable(text, (size_t)(end - text));
        const char *found = strchr(special, *text);
        if (found)
            fprintf(out, "\\%c", "\\nrt"[found - special]);
        else if (length)
            fwrite(text, 1, length, out);
        else
            fprintf(out, "\\x%02x", (unsigned char)*text);
        text += length ? length : 1;
    }
}

void complain(const char *subject, const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    terminal_clear_progress();
    fputs(terminal_has_colour(stderr) ? "\033[1mdecant:\033[0m " : "decant: ", stderr);
    if (subject) {
        print_escaped(stderr, subject);
        fputs(": ", stderr);
    }
    print_escaped(stderr, message);
    fputc('\n', stderr);
}

void out_of_memory(void) {
    complain(NULL, "out of memory");
    _exit(EXIT_BAD_INPUT);
}
