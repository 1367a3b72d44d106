/* serve: opens the files, and runs the workbench until it is told to stop. */
#include "../web/workbench.h"
#include "matching.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static const char *check_port(const char *value) {
    return check_count(value) || strtoul(value, NULL, 10) > UINT16_MAX ? "a number from 1 to 65535" : NULL;
}

static const Option port_option = {"port", 0, "N", "listen on this port of 127.0.0.1 (the default is a free one)",
                                   check_port};
static const Option suggest_option = {"library", 0, "LIBRARY", "suggest names from this `decant index` library"};
static const Option workbench_notes_option = {"notes", 0, "FILE",
                                              "keep edits here (the default is FILE.notes in the current folder)"};

static void record_progress(void *context, const char *phase, size_t done, size_t total) {
    Progress *progress = context;
    progress->done = done;
    progress->total = total;
    progress->phase = done < total ? phase : NULL;
}

static Decant *open_for(const Call *call, const char *path, const char *notes, Desk *desk) {
    DecantOptions options = input_options(call);
    options.progress = record_progress;
    options.progress_context = &desk->progress;
    options.links_everything = true;
    options.drafts_types = true;
    options.leaves_c_library = true;
    options.notes = notes;
    options.notes_may_be_new = true;
    return input_open_with(&options, path);
}

static bool open_all(const Call *call, Workbench *w) {
    for (Desk *desk = w->desks; desk < w->desks + LENGTH(w->desks); desk++)
        if (!(desk->decant = open_for(call, w->path, w->notes_path, desk))) return false;
    if (w->other_path && !(w->other = open_for(call, w->other_path, NULL, &w->desks[DESK_SURVEY]))) return false;
    return !w->library_path || (w->library = library_opened(w->library_path, false));
}

static int serve(Workbench *w, uint16_t port) {
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &endings, NULL); /* which the server's threads inherit */
    Server *server = server_start(w, port);
    if (!server) {
        complain(NULL, "cannot listen on port %u: %s", port, strerror(errno));
        return EXIT_BAD_INPUT;
    }
    puts(server_url(server));
    fflush(stdout);
    complain(w->path, "open that address in a browser; edits are saved to %s; Ctrl-C stops", w->notes_path);
    int received;
    sigwait(&endings, &received);
    /* A second signal does not wait for an analysis under way. Every edit is already saved. */
    pthread_sigmask(SIG_UNBLOCK, &endings, NULL);
    server_stop(server);
    return EXIT_SUCCESS;
}

static int start(const Call *call, FILE *out) {
    (void)out;
    if (call->output) wrong_call(call->command, "-o does not go with serve");
    char *usual_notes;
    if (asprintf(&usual_notes, "%s.notes", basename(call->file)) < 0) out_of_memory();
    const char *notes = value_of(call, &workbench_notes_option);
    Workbench w = {call->file,
                   call->operands[1],
                   value_of(call, &suggest_option),
                   notes ? notes : usual_notes,
                   {{PTHREAD_MUTEX_INITIALIZER}, {PTHREAD_MUTEX_INITIALIZER}, {PTHREAD_MUTEX_INITIALIZER}},
                   json_array(),
                   json_array(),
                   .kept = json_object()};
    int status = open_all(call, &w) ? serve(&w, number_of(call, &port_option, 0)) : EXIT_BAD_INPUT;
    for (size_t i = 0; i < LENGTH(w.desks); i++) decant_close(w.desks[i].decant);
    decant_close(w.other);
    decant_library_close(w.library);
    json_decref(w.undo);
    json_decref(w.redo);
    json_decref(w.kept);
    free(usual_notes);
    return status;
}

const Command serve_command = {
    .name = "serve",
    .summary = "Read and annotate a program in the browser, or compare two",
    .operands = "FILE [OTHER]",
    .options =
        OPTIONS(&workbench_notes_option, &suggest_option, &port_option, &no_debug_info_option, LIBRARIES_OPTIONS),
    .examples = "  decant serve /usr/bin/yes\n"
                "  decant serve /usr/bin/true /usr/bin/false --port 8400\n",
    .start = start,
};
