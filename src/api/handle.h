/* handle.h: what a Decant is, and the steps that the public calls share. Private to src/api. */
#pragma once
#include "decant.h"
#include "engine/decompile.h"

typedef enum { DEPTH_LOADED, DEPTH_DISCOVERED, DEPTH_UNTYPED, DEPTH_LINKED } Depth;

/* What a change to the notes calls for. */
typedef enum { REDO_TEXT, REDO_LINK, REDO_ALL } Redo;

typedef VEC(DecantFunction) FunctionVec;

typedef struct {
    const char *text;
    bool adds; /* or removes */
} NoteEdit;

typedef struct {
    Arena arena;
    char *path; /* or NULL */
    Notes notes;
    VEC(NoteEdit) unsaved;
} Notebook;

/* What a function or a datum is called. */
typedef struct {
    uint64_t address;
    const char *declared, *in_c; /* the first may be NULL */
} Naming;

struct Decant {
    DecantOptions options;
    Arena input;              /* holds the image */
    Image image;              /* as the files have it, without the notes */
    RecognisedVec recognised; /* by the library that the options name */
    Notebook notebook;
    Cache cache;
    WorkTally tally;
    /* A change to the notes zeroes the rest. */
    Program whole;         /* its arena holds every result */
    Arena linked_notes;    /* the notes that `whole` was linked with, once others have replaced them */
    VEC(Naming) displaced; /* by the names that notes have given since */
    Err unopened;
    Depth depth; /* how far `whole` has come */
    Err broken;  /* what stopped it on the way */
    Redo owed;   /* more than REDO_TEXT while `whole` is a draft */
    FunctionVec functions;
    const Patterns *patterns; /* of `whole`, once a selection from it has needed them */
    const struct Graph *graph;
    const struct Profile *profile; /* of `whole`, once matching has needed it */
    const struct Diff *diff[2];    /* the latest with this file as the first, and as the second */
    Program part;                  /* the functions that the current call selected, over the same image */
    Arena scratch;                 /* for the current call */
    char error[512];
};

DecantStatus status_of(ErrCode code);

/* Runs work(request) as one public call: turns what it raises into a status, and releases `part` and `scratch`. */
DecantStatus handle_call(Decant *d, void (*work)(void *request), void *request);

DecantStatus notes_open(Decant *d);
DecantStatus handle_restart(Decant *d, Notebook notebook); /* forgets all that was found */
DecantStatus handle_relink(Decant *d, Notebook notebook);  /* keeps the shapes and summaries */
DecantStatus handle_refresh(Decant *d, Notebook next);     /* keeps as much as the change allows */

/* The rest raise their errors. */
bool handle_resume(Decant *d); /* links `whole` from the cache, if that has it with notes that are close enough */
Program *handle_whole(Decant *d, Depth depth);
Program *handle_whole_for_c(Decant *d);               /* linked, for a call that goes on to decompile all of it */
Program *handle_part(Decant *d, const U64Vec *roots); /* once in a call; linked, or untyped if there are no roots */

void handle_recognise(void *decant); /* sets `recognised`; uses `part` and `scratch` */

/* draft.c. The second is false, and has changed nothing, if it takes a link to see the type at that address. */
Declared draft_declarations(Decant *d, const Notes *notes);
bool draft_type(Decant *d, const Declared *declared, uint64_t address);

const Patterns *handle_patterns(Decant *d);
const FunctionVec *functions_list(Decant *d);
const char *function_name(const Program *p, uint32_t function); /* for an index in p->facts.functions */

bool parse_address(const char *text, const char *prefix, uint64_t *address); /* the prefix, then hexadecimal */

/* The addresses of the selected functions, sorted and without repeats, in d->scratch. */
U64Vec selection_resolve(Decant *d, DecantSelection selection);

/* The length of the terminated text at `address`, or 0 if there is none. */
size_t string_length_at(const Image *image, uint64_t address);
