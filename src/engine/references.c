/* The instructions give the places, and the summaries say which of their numbers are addresses and how they are used.
 */
#include "engine/references.h"

#include "facts/data.h"
#include "x86/mentions.h"

typedef struct {
    const Program *program;
    ReferenceVec *of_function;
} Job;

static uint32_t use_bit(DataUseKind kind) { return 1U << kind; }

/* Where the word is in the GOT, what it holds; otherwise 0. */
static uint64_t slot_target(const Image *image, uint64_t address) {
    const Section *section = image_section(image, address);
    if (!section || section->role != SECTION_GOT) return 0;
    const Reloc *reloc = image_reloc(image, address);
    uint64_t stored = 0;
    return reloc ? reloc->target : image_read(image, address, image->word, &stored) ? stored : 0;
}

static bool classify(const Program *p, const Map *uses, const Insn *insn, const Mention *mention, Reference *r) {
    uint64_t held = mention->is_memory ? slot_target(&p->image, mention->address) : 0;
    r->to = held ? held : mention->address;
    uint32_t function = map_get(&p->facts.function_index, r->to), used = map_get(uses, r->to);
    if (!mention->is_certain && !used && !(held && function)) return false;
    if (function) r->to = p->facts.functions.at[function - 1].address;
    bool is_accessed = mention->is_memory && !held && insn->mnemonic != ZYDIS_MNEMONIC_LEA;
    if (is_accessed) {
        bool only_reads = insn->mnemonic == ZYDIS_MNEMONIC_CMP || insn->mnemonic == ZYDIS_MNEMONIC_TEST;
        bool is_destination = !mention->operand && !only_reads && insn->flow == FLOW_NEXT;
        bool may_store = used & (use_bit(DATA_STORED) | (insn->operand_count > 1 ? use_bit(DATA_INDEXED) : 0));
        r->kind = is_destination && may_store ? REFERENCE_WRITE : REFERENCE_READ;
        return true;
    }
    r->kind = insn->flow == FLOW_NEXT ? REFERENCE_ADDRESS : insn->flow == FLOW_CALL ? REFERENCE_CALL : REFERENCE_JUMP;
    return function || r->kind == REFERENCE_ADDRESS;
}

static void scan_function(void *context, Worker *worker, uint32_t index) {
    const Job *job = context;
    const Program *p = job->program;
    const Shape *shape = &p->shapes.at[index];
    if (shape->role == ROLE_STUB) return;
    Map uses = {0};
    VEC_EACH (use, &p->summaries[index].data_uses) {
        uint64_t address = use->anchor + (uint64_t)use->offset;
        if (use->anchor) map_put(&worker->scratch, &uses, address, map_get(&uses, address) | use_bit(use->kind));
    }
    bool has_frame_pointer = false;
    VEC_EACH (block, &shape->blocks) {
        size_t available;
        const uint8_t *code = image_bytes(&p->image, block->address, &available);
        Insn insn;
        for (uint32_t at = 0; at < MIN(block->size, available); at += insn.length) {
            if (!insn_decode(p->image.word, code + at, available - at, block->address + at, &insn)) break;
            has_frame_pointer |= mentions_sets_frame_pointer(&insn);
            Mention mentions[MOST_MENTIONS];
            unsigned count = mentions_find(&p->image, &insn, has_frame_pointer, mentions);
            for (unsigned i = 0; i < count; i++) {
                Reference reference = {insn.address, .function = index + 1};
                if (!classify(p, &uses, &insn, &mentions[i], &reference)) continue;
                if (reference.kind != REFERENCE_JUMP || reference.to != shape->address)
                    VEC_PUSH(&worker->keep, &job->of_function[index], reference);
            }
        }
    }
}

static void add_pointers(Program *p, ReferenceVec *references) {
    VEC_EACH (pointer, &p->facts.data->pointers) {
        const Section *section = image_section(&p->image, pointer->place);
        uint64_t to = pointer->anchor + (uint64_t)pointer->offset;
        uint32_t function = map_get(&p->facts.function_index, to);
        const Section *target = image_section(&p->image, to);
        bool is_label = !function && target && target->role == SECTION_CODE;
        if (!section || section->role == SECTION_GOT || is_label || pointer->kind == POINTER_DECLINED ||
            pointer->kind == POINTER_UNKNOWN)
            continue;
        VEC_PUSH(&p->arena, references,
                 (Reference){pointer->place, function ? p->facts.functions.at[function - 1].address : to,
                             .kind = REFERENCE_POINTER});
    }
}

static int compare_references(const void *left, const void *right) {
    const Reference *x = left, *y = right;
    if (x->from != y->from) return COMPARE(x->from, y->from);
    if (x->to != y->to) return COMPARE(x->to, y->to);
    return x->function != y->function ? COMPARE(x->function, y->function) : COMPARE(x->kind, y->kind);
}

ReferenceVec references_find(Program *p) {
    Job job = {p, NEW(&p->arena, ReferenceVec, p->shapes.count)};
    program_run(p, "references", p->shapes.count, scan_function, &job, NULL);
    ReferenceVec references = {0};
    for (uint32_t i = 0; i < p->shapes.count; i++)
        VEC_EACH (reference, &job.of_function[i]) VEC_PUSH(&p->arena, &references, *reference);
    add_pointers(p, &references);
    VEC_SORT(&references, compare_references);
    return references;
}
