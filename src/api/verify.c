/* Checking the C against the program. */
#include "verify/verify.h"

#include "api/handle.h"

typedef struct {
    Decant *decant;
    DecantSelection selection;
    DecantVerifyOptions options;
    DecantVerification *result;
} Request;

static const DecantCheck *checks_from(Arena *a, const FindingVec *findings) {
    DecantCheck *checks = NEW(a, DecantCheck, findings->count);
    for (uint32_t i = 0; i < findings->count; i++) {
        const Finding *f = &findings->at[i];
        DecantGiven *input = NEW(a, DecantGiven, f->input.count);
        for (uint32_t k = 0; k < f->input.count; k++)
            input[k] = (DecantGiven){f->input.at[k].name, f->input.at[k].value};
        checks[i] = (DecantCheck){f->address, f->name,        f->verdict, f->reason,         f->at,
                                  input,      f->input.count, f->blocks,  f->blocks_reached, f->runs};
    }
    return checks;
}

/* Names and signatures are those of the whole program's C, so a selection does not spare the link. */
static void verify(void *context) {
    const Request *r = context;
    U64Vec selected = selection_resolve(r->decant, r->selection);
    Program *p = handle_whole(r->decant, DEPTH_LINKED);
    VEC_EACH (address, &selected)
        if (map_get(&p->facts.function_index, *address) - 1 >= p->shapes.count)
            err_raise(ERR_NOT_FOUND,
                      arena_format(&r->decant->scratch, "no function starts at 0x%llx", (unsigned long long)*address));
    VerifyRequest request = {selected.count ? &selected : NULL, r->options.source,
                             r->options.compiler ? r->options.compiler : "cc"};
    Verification found = verify_program(p, &request);
    *r->result =
        (DecantVerification){checks_from(&p->arena, &found.functions), checks_from(&p->arena, &found.variables),
                             found.functions.count, found.variables.count};
}

DecantStatus decant_verify(Decant *decant, DecantSelection selection, const DecantVerifyOptions *options,
                           DecantVerification *result) {
    return handle_call(decant, verify,
                       &(Request){decant, selection, options ? *options : (DecantVerifyOptions){0}, result});
}
