/* workbench.h: what `decant serve` holds, and the questions that its page can ask. Like the command line, whose JSON
 * helpers it shares, it knows the library only through decant.h. */
#pragma once
#include "../cli/cli.h"

#include <pthread.h>
#include <stdatomic.h>

/* How far a handle's current analysis has come. Read without its lock. */
typedef struct {
    _Atomic(const char *) phase;
    atomic_size_t done, total;
} Progress;

/* The file is open three times. A long question about the whole program never keeps a function's C waiting, and an edit
 * never throws away the answer to one. After a change of type the reading desk shows a draft, while the spare one does
 * the link; then the two change handles. */
typedef enum { DESK_READING, DESK_SURVEY, DESK_SPARE, DESK_NONE } DeskKind;

typedef struct {
    pthread_mutex_t lock;
    Decant *decant;
    Progress progress;
} Desk;

typedef struct {
    const char *path, *other_path, *library_path, *notes_path;
    Desk desks[DESK_NONE];
    /* With the reading desk. */
    json_t *undo, *redo; /* arrays of changes to the notes */
    /* With the survey desk. */
    Decant *other;
    DecantLibrary *library;
    json_t *kept; /* answers that do not change, by route */
} Workbench;

typedef struct {
    Workbench *workbench;
    Decant *decant;      /* of the route's desk, which is locked */
    const char *subject; /* the query's `of`, or "" */
    const json_t *body;  /* of a POST */
    /* Set by a route that fails. */
    unsigned status;
    char error[600];
} Request;

/* Gives the answer, or NULL after request_fail. */
typedef json_t *Answer(Request *request);

enum { STATUS_BAD_REQUEST = 400, STATUS_NOT_FOUND = 404, STATUS_UNPROCESSABLE = 422 };

/* routes.c */
typedef struct {
    const char *name;
    Answer *answer;
    DeskKind desk;
    enum { ROUTE_ASKS, ROUTE_IS_KEPT, ROUTE_EDITS } manner;
} Route;

const Route *route_find(const char *name); /* or NULL */
/* The answer or the error as JSON, to be freed. Safe to call from many threads. */
char *route_answer(const Route *route, Request *request);
json_t *request_fail(Request *request, unsigned status, const char *error);
json_t *request_blame(Request *request, DecantStatus status, const Decant *decant);

/* reading.c */
Answer answer_program, answer_progress, answer_functions, answer_name, answer_function, answer_other_function;
/* references.c */
Answer answer_strings, answer_imports, answer_references, answer_calls;
/* findings.c */
Answer answer_matches, answer_comparison, answer_suggestions, answer_density;
/* edits.c */
Answer answer_notes, answer_edit, answer_undo, answer_redo, answer_settle;

/* server.c */
typedef struct Server Server;

/* Listens on loopback, at a free port if `port` is 0. NULL, with errno set, if it cannot. */
Server *server_start(Workbench *workbench, uint16_t port);
const char *server_url(const Server *server); /* with its token */
void server_stop(Server *server);             /* once the requests under way are answered */
