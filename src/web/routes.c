#include "workbench.h"

#include <string.h>

static const Route routes[] = {
    {"program", answer_program, DESK_NONE},
    {"progress", answer_progress, DESK_NONE},
    {"functions", answer_functions, DESK_READING},
    {"name", answer_name, DESK_READING},
    {"function", answer_function, DESK_READING},
    {"notes", answer_notes, DESK_READING},
    {"edit", answer_edit, DESK_READING, ROUTE_EDITS},
    {"undo", answer_undo, DESK_READING, ROUTE_EDITS},
    {"redo", answer_redo, DESK_READING, ROUTE_EDITS},
    {"settle", answer_settle, DESK_SPARE, ROUTE_EDITS},
    {"strings", answer_strings, DESK_SURVEY, ROUTE_IS_KEPT},
    {"imports", answer_imports, DESK_SURVEY, ROUTE_IS_KEPT},
    {"references", answer_references, DESK_SURVEY},
    {"calls", answer_calls, DESK_SURVEY},
    {"matches", answer_matches, DESK_SURVEY, ROUTE_IS_KEPT},
    {"comparison", answer_comparison, DESK_SURVEY},
    {"other-function", answer_other_function, DESK_SURVEY},
    {"suggestions", answer_suggestions, DESK_SURVEY, ROUTE_IS_KEPT},
    {"density", answer_density, DESK_SURVEY, ROUTE_IS_KEPT},
};

const Route *route_find(const char *name) {
    for (size_t i = 0; i < LENGTH(routes); i++)
        if (!strcmp(routes[i].name, name)) return &routes[i];
    return NULL;
}

json_t *request_fail(Request *request, unsigned status, const char *error) {
    request->status = status;
    snprintf(request->error, sizeof request->error, "%s", error);
    return NULL;
}

json_t *request_blame(Request *request, DecantStatus status, const Decant *decant) {
    return request_fail(request, status == DECANT_NOT_FOUND ? STATUS_NOT_FOUND : STATUS_UNPROCESSABLE,
                        decant_error(decant));
}

static json_t *kept_answer(const Route *route, Request *request) {
    json_t *answer = json_object_get(request->workbench->kept, route->name);
    if (answer) return json_incref(answer);
    answer = route->answer(request);
    if (answer) json_object_set(request->workbench->kept, route->name, answer);
    return answer;
}

char *route_answer(const Route *route, Request *request) {
    bool has_desk = route->desk != DESK_NONE;
    Desk *desk = request->workbench->desks + route->desk;
    if (has_desk) {
        pthread_mutex_lock(&desk->lock);
        request->decant = desk->decant;
    }
    json_t *answer = route->manner == ROUTE_IS_KEPT ? kept_answer(route, request) : route->answer(request);
    if (!answer && request->status) answer = json_pack("{so}", "error", json_text(request->error));
    char *text = json_dumps(answer, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(4));
    json_decref(answer);
    if (has_desk) {
        desk->progress.phase = NULL;
        pthread_mutex_unlock(&desk->lock);
    }
    if (!text) out_of_memory();
    return text;
}
