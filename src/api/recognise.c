/* Naming a file's functions from a library, before anything else looks at them. */
#include "match/recognise.h"
#include "api/matching.h"

typedef struct {
    Decant *decant;
    Library library;
} Request;

/* The analysis that finds the names cannot be the one that uses them. */
static void search_with_part(void *request) {
    Request *r = request;
    Decant *d = r->decant;
    library_open(&r->library, d->options.library, false);
    Profile profile = profile_make(handle_part(d, NULL), d->options.without, false);
    LibraryFileVec files;
    Collection collection = library_collection(&r->library, &d->scratch, d->options.without, &files);
    d->recognised = recognise(&d->input, &d->scratch, &profile, align(&d->scratch, &profile, collection, 1));
}

void handle_recognise(void *decant) {
    Request r = {decant};
    Decant *d = decant;
    Err err = err_try(search_with_part, &r);
    library_close(&r.library);
    if (*r.library.error)
        err_raise(err.code, arena_format(&d->input, "the library %s: %s", d->options.library, err.what));
    if (err.code) err_raise(err.code, arena_format(&d->input, "%s", err.what));
}
