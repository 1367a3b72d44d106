#include "engine/ahead.h"

enum {
    MOST_BLOCKS = 1024, /* the link would have to wait for a longer one */
    MIB = 1 << 20,
};

struct Lifted {
    Func *f;
    VEC(FactRead) reads;
};

typedef struct {
    const Program *program;
    const U32Vec *functions;
    const atomic_bool *is_time;
    Ahead *ahead;
    size_t share; /* of memory, for each worker */
} Job;

static bool keep_slots(Arena *a, const Arena *scratch, const Slot **slots, uint32_t count) {
    *slots = COPY(a, *slots, count);
    for (uint32_t i = 0; i < count; i++)
        if (arena_holds(scratch, (*slots)[i].type)) return false;
    return true;
}

/* The lifter makes the signature of a call with a format. */
static bool keep_signature(Arena *a, const Arena *scratch, const Signature **signature) {
    if (!arena_holds(scratch, *signature)) return true;
    Signature *copy = arena_copy(a, *signature, 1, sizeof *copy);
    *signature = copy;
    return keep_slots(a, scratch, &copy->params, copy->param_count) &&
           keep_slots(a, scratch, &copy->results, copy->result_count) && !arena_holds(scratch, copy->prototype);
}

/* NULL if it refers to one of the rare things that only its own arena has. */
static Func *kept(Arena *a, const Func *original) {
    const Arena *scratch = original->arena;
    Func *f = ir_copy(a, original);
    bool is_whole = !arena_holds(scratch, f->signature);
    VEC_EACH (call, &f->calls)
        is_whole &= keep_signature(a, scratch, &call->signature) && !arena_holds(scratch, call->intrinsic);
    VEC_EACH (warning, &f->warnings) warning->text = arena_string(a, warning->text, strlen(warning->text));
    if (f->obfuscation) f->obfuscation = arena_string(a, f->obfuscation, strlen(f->obfuscation));
    return is_whole ? f : NULL;
}

static void lift_one(void *context, Worker *worker, uint32_t index) {
    const Job *job = context;
    const Program *p = job->program;
    uint32_t function = job->functions->at[index];
    Arena *a = &job->ahead->arenas[worker - p->pool.workers];
    if (*job->is_time || a->used >= job->share || p->shapes.at[function].blocks.count > MOST_BLOCKS) return;
    FactReader reader = {&p->facts, &worker->scratch};
    struct Lifted lifted = {kept(a, program_lift(p, reader.arena, &reader, function, DECANT_STAGE_OPTIMISED)),
                            {COPY(a, reader.reads.at, reader.reads.count), reader.reads.count}};
    if (lifted.f) job->ahead->lifted[function] = COPY(a, &lifted, 1);
}

/* About three times the file keeps one core busy. But memory is at its peak while the types are joined, at some 4/3 of
 * what the signatures took, and should stay within 100 MiB and 20 times the file. */
static size_t most_bytes(const Program *p) {
    size_t file = p->image.file_size, allowed = 100 * (size_t)MIB + 20 * file;
    size_t taken = (p->linked_bytes + 2 * file) / 3 * 4 + 16 * (size_t)MIB;
    return MIN(12 * (size_t)MIB + 3 * file, allowed - MIN(taken, allowed));
}

void ahead_lift(Program *p, Arena *a, const U32Vec *functions, const atomic_bool *is_time, Ahead *ahead) {
    *ahead = (Ahead){NEW(a, struct Lifted *, p->shapes.count), NEW(a, Arena, p->pool.count), p->pool.count};
    Job job = {p, functions, is_time, ahead, most_bytes(p) / p->pool.count};
    /* One that fails here fails again in its turn. */
    pool_run(&p->pool, functions->count, lift_one, &job, NEW(a, Err, functions->count));
}

Func *ahead_take(const Ahead *ahead, FactReader *reader, uint32_t function) {
    const struct Lifted *lifted = ahead->lifted ? ahead->lifted[function] : NULL;
    if (!lifted) return NULL;
    ahead->lifted[function] = NULL;
    VEC_EACH (read, &lifted->reads) facts_record(reader, read->kind, read->address);
    lifted->f->arena = reader->arena;
    return lifted->f;
}

void ahead_free(Ahead *ahead) {
    for (unsigned i = 0; i < ahead->arena_count; i++) arena_free(&ahead->arenas[i]);
    *ahead = (Ahead){0};
}
