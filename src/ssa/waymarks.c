/* The IR shows which values are used, but not which instructions carry them to their users. The walk's logs do. */
#include "ssa/route.h"
#include "ssa/walk.h"

struct Waymarks {
    const Func *f;
    const SsaReport *report;
    RegisterMask *live; /* on entry to each block; found on first use, like `acts` */
    bool *acts;         /* the block has an effect, or writes to the stack what may be read */
};

Waymarks *waymarks_start(const Func *f, const SsaReport *report) { return COPY(f->arena, &((Waymarks){f, report}), 1); }

uint32_t waymarks_source(const Waymarks *w, uint32_t block) { return w->report->source_of[block]; }

static const SourceBlock *source_block(const Waymarks *w, uint32_t block) {
    return &w->report->sources[waymarks_source(w, block)];
}

bool waymarks_place(const Waymarks *w, Ref phi, StatePlace *place) {
    VEC_EACH (known, &source_block(w, ir_input(w->f, phi, 2))->phis) {
        if (known->node != phi) continue;
        *place = (StatePlace){known->size ? PLACE_CELL : PLACE_REGISTER, ir_bits(w->f, phi), known->where};
        return place->bits <= 64 && known->where > DYNAMIC_STACK && (known->size || known->where < 64);
    }
    return false;
}

uint32_t waymarks_count_stores(const Waymarks *w, uint32_t block, const StatePlace *cell) {
    uint32_t count = 0;
    VEC_EACH (step, &source_block(w, block)->log)
        count += step->kind == STEP_STORE && step->where < cell->where + (int32_t)cell->bits / 8 &&
                 cell->where < step->where + step->size;
    return count;
}

static void find_live_registers(Waymarks *w) {
    const Func *f = w->f;
    w->live = NEW(f->arena, RegisterMask, f->blocks.count);
    U32Vec work = {0};
    for (uint32_t b = 0; b < f->blocks.count; b++) {
        VEC_EACH (step, &source_block(w, b)->log)
            if (step->kind == STEP_GET) w->live[b] |= (RegisterMask)1 << step->where;
        VEC_PUSH(f->arena, &work, b);
    }
    while (work.count) {
        uint32_t b = VEC_POP(&work);
        VEC_EACH (pred, &f->blocks.at[b].preds) {
            RegisterMask more = w->live[b] & ~source_block(w, *pred)->written & ~w->live[*pred];
            w->live[*pred] |= more;
            if (more) VEC_PUSH(f->arena, &work, *pred);
        }
    }
}

static uint64_t word_key(int32_t offset) { return (uint32_t)(offset >> 2); }

static void find_actions(Waymarks *w) {
    const Func *f = w->f;
    Map read = {0};
    for (uint32_t b = 0; b < f->blocks.count; b++)
        VEC_EACH (step, &source_block(w, b)->log)
            for (int32_t i = 0; (step->kind == STEP_LOAD || step->kind == STEP_PEEK) && i < step->size; i++)
                if (!i || (step->where + i) % 4 == 0) map_put(f->arena, &read, word_key(step->where + i), 1);
    w->acts = NEW(f->arena, bool, f->blocks.count);
    for (uint32_t b = 0; b < f->blocks.count; b++) {
        w->acts[b] = source_block(w, b)->warnings.count;
        VEC_EACH (statement, &f->blocks.at[b].statements) w->acts[b] |= ir_has_effect(f, statement->node);
        VEC_EACH (step, &source_block(w, b)->log) {
            w->acts[b] |= step->kind == STEP_FORGET;
            for (int32_t i = 0; step->kind == STEP_STORE && i < step->size; i++)
                w->acts[b] |= step->where >= 0 || map_get(&read, word_key(step->where + i));
        }
    }
}

bool waymarks_is_idle(Waymarks *w, uint32_t block, uint32_t next) {
    if (!w->live) {
        find_live_registers(w);
        find_actions(w);
    }
    return !w->acts[block] && !(source_block(w, block)->written & w->live[next]);
}
