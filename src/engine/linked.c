#include "engine/linked.h"

#include "cache/snapshot.h"
#include "debug/debug.h"

#include <xxhash.h>

static bool may_be_kept(const Program *p) {
    const ProgramOptions *o = &p->options;
    return o->cache && !p->may_relink && !o->recognised.count && !p->image.modules.count &&
           p->image.format != FORMAT_RAW;
}

/* It may lie in a file of its own, which may come or change at any time. */
static bool has_debug_info(const Program *p, Arena *scratch) {
    Facts facts = {0};
    if (p->options.reads_debug_info) debug_declare(scratch, &p->image, &facts);
    return facts.declared.all.count;
}

static uint64_t key_of(const Program *p) {
    const ProgramOptions *o = &p->options;
    uint64_t flags = o->drops_unreachable | o->reads_debug_info << 1 | o->keeps_obfuscation << 2 | o->inlines << 3;
    return XXH3_64bits_withSeed(p->image.file, p->image.file_size, flags);
}

/* Keeping it would add a tenth to a run that reuses nearly all, and the file that follows an edit is soon replaced. */
static bool follows_an_edit(const Program *p) {
    uint32_t counts[FATE_CHANGED + 1] = {0};
    for (uint32_t i = 0; i < p->shapes.count; i++) counts[p->remembered.fates[i]]++;
    return counts[FATE_CHANGED] && counts[FATE_REUSED] > counts[FATE_CHANGED];
}

void linked_keep(Program *p, Arena *scratch) {
    if (!may_be_kept(p) || follows_an_edit(p) || has_debug_info(p, scratch)) return;
    uint32_t count = p->shapes.count;
    LinkedProgram linked = {p->options.notes->text, p->shapes, p->facts, {p->failures, count}, {p->unmaskings, count},
                            {p->summaries, count}};
    snapshot_keep(p->options.cache, scratch, key_of(p), &layout_of_LinkedProgram, &linked);
    tally_lap(p->options.tally, "cache");
}

const LinkedProgram *linked_recall(Program *p, Arena *scratch) {
    const LinkedProgram *linked = may_be_kept(p) ? snapshot_recall(p->options.cache, &p->arena, key_of(p)) : NULL;
    return linked && !has_debug_info(p, scratch) ? linked : NULL;
}

void linked_resume(Program *p, const LinkedProgram *linked) {
    p->shapes = linked->shapes;
    p->facts = linked->facts;
    p->is_whole = true;
    p->failures = linked->failures.at;
    p->unmaskings = linked->unmaskings.at;
    p->summaries = linked->summaries.at;
    p->remembered = remembered_new(&p->arena, p->options.cache, p->shapes.count);
    for (uint32_t i = 0; i < p->shapes.count; i++)
        if (p->summaries[i].is_made) p->remembered.fates[i] = FATE_REUSED;
}
