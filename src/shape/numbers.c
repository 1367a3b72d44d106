/* The evidence is that of Ramblr (Wang et al., NDSS 2017) and Ddisasm (Flores-Montoya and Schulte, USENIX Security
 * 2020): how a number is used, what lies at the address that it would be, and how the word that holds it is read.
 * A biased base keeps its own value as its anchor, and the data layout joins it to the object that it reaches; but
 * where an index is seen to start below zero, the anchor is the first element. */
#include "shape/numbers.h"

#include "base/bits.h"
#include "facts/hints.h"
#include "x86/insn.h"

enum {
    LARGEST_BIAS = 1 << 16, /* how far outside the data the base of an indexed access may lie */
    SMALL_BIAS = 256,       /* the same for a pointer that is only moved or compared */
    NEIGHBOURHOOD = 256,    /* bytes within which pointers vouch for each other */
    SHORTEST_TEXT = 2,      /* characters before a word that spells three more */
    RUN_SPREAD = 16,        /* between neighbours in a table of small numbers */
    WIDEST_NUMBER = 10,     /* bytes */
    LOOK_AHEAD = 6,         /* instructions searched for the first use of a moved number */
};

typedef enum { NOT_ADDRESS, UNLIKELY, LIKELY, CERTAIN } Verdict;

typedef struct {
    uint64_t address, size;
} Span;

typedef struct {
    Arena *arena;
    const Image *image;
    AddressFacts *facts;
    uint64_t data_start, data_end;
    Map code_targets; /* functions, and the labels of computed gotos */
    Map used;         /* addresses that code refers to -> the size of a direct or indexed access there, or a word */
    Map loaded_whole; /* places that an instruction names, and reads or writes as one word */
    Map accessed;     /* the same for the accesses alone, without those of vectors */
    VEC(Span) jump_tables;
    int64_t starts[R_COUNT + 1]; /* the negative number that each register was last set to in this function, or 0 */
} Classifier;

static bool holds_data(const Section *section) {
    return section &&
           (section->role == SECTION_CONSTANT || section->role == SECTION_DATA || section->role == SECTION_ZEROED);
}

static bool is_in_data(const Classifier *c, uint64_t number) {
    return number >= c->data_start && number <= c->data_end &&
           (holds_data(image_section(c->image, number)) || holds_data(image_section(c->image, number - 1)));
}

static bool is_near_data(const Classifier *c, uint64_t number, uint64_t distance) {
    if (number + distance < c->data_start || number > c->data_end + distance) return false;
    VEC_EACH (section, &c->image->sections)
        if (holds_data(section) && number + distance >= section->address &&
            number <= section->address + section->size + distance)
            return true;
    return false;
}

static bool is_printable(uint64_t byte) { return (byte >= ' ' && byte < 0x7f) || byte == '\n' || byte == '\t'; }

static uint64_t byte_at(const Classifier *c, uint64_t address) {
    uint64_t byte = 0;
    return image_read(c->image, address, 1, &byte) ? byte : 0;
}

static bool is_text(const Classifier *c, uint64_t address) {
    const Section *section = image_section(c->image, address);
    uint64_t first = byte_at(c, address);
    return section && section->role == SECTION_CONSTANT && is_printable(first ? first : byte_at(c, address - 1));
}

/* Masks and round numbers fall among a large program's addresses by chance. */
static bool is_round(uint64_t number) { return trailing_zeros(number) >= 16 || trailing_zeros(number + 1) >= 16; }

/* Three characters and a terminator, where the program is mapped at 0x400000. */
static bool spells_text(uint64_t number) {
    return number >> 24 == 0 && is_printable(number & 0xff) && is_printable(number >> 8 & 0xff) &&
           is_printable(number >> 16);
}

/* What the number's value alone says. */
static Verdict judge_value(const Classifier *c, uint64_t number) {
    if (map_get(&c->code_targets, number)) return is_round(number) || number % 4096 == 0 ? LIKELY : CERTAIN;
    if (!is_in_data(c, number)) return NOT_ADDRESS;
    if (map_get(&c->used, number) || is_text(c, number)) return CERTAIN;
    if (is_round(number)) return UNLIKELY;
    return number % 4 == 0 ? CERTAIN : LIKELY;
}

static bool is_only_for_numbers(ZydisMnemonic mnemonic) {
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_IMUL:
    case ZYDIS_MNEMONIC_MUL:
    case ZYDIS_MNEMONIC_DIV:
    case ZYDIS_MNEMONIC_IDIV:
    case ZYDIS_MNEMONIC_BT:
    case ZYDIS_MNEMONIC_ROL:
    case ZYDIS_MNEMONIC_ROR:
    case ZYDIS_MNEMONIC_CVTSI2SD:
    case ZYDIS_MNEMONIC_CVTSI2SS: return true;
    default: return false;
    }
}

static bool decode_at(const Image *image, uint64_t address, Insn *insn) {
    size_t available = 0;
    const uint8_t *bytes = image_bytes(image, address, &available);
    return bytes && insn_decode(image->word, bytes, available, address, insn);
}

/* Whether the register that `move` fills is next multiplied, divided, or shifted by a variable count. */
static bool feeds_arithmetic(const Classifier *c, const Insn *move, uint64_t block_end) {
    if (move->operands[0].kind != OPERAND_REGISTER) return false;
    Register filled = insn_register(move->operands[0].reg);
    Insn next = *move;
    for (unsigned i = 0; i < LOOK_AHEAD && next.address + next.length < block_end; i++) {
        if (!decode_at(c->image, next.address + next.length, &next) || next.flow != FLOW_NEXT) break;
        bool shifts = next.mnemonic == ZYDIS_MNEMONIC_SHR || next.mnemonic == ZYDIS_MNEMONIC_SAR;
        for (unsigned k = 0; k < next.operand_count; k++)
            if (next.operands[k].kind == OPERAND_REGISTER && insn_register(next.operands[k].reg) == filled)
                return is_only_for_numbers(next.mnemonic) || (shifts && next.operands[1].kind == OPERAND_REGISTER);
        if (next.writes & bit_at(filled)) break;
    }
    return false;
}

static Verdict judge_immediate(const Classifier *c, const Insn *insn, uint64_t number, uint64_t block_end) {
    ZydisMnemonic mnemonic = insn->mnemonic;
    bool moves = mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_PUSH;
    if (!moves && mnemonic != ZYDIS_MNEMONIC_CMP && mnemonic != ZYDIS_MNEMONIC_ADD && mnemonic != ZYDIS_MNEMONIC_SUB)
        return NOT_ADDRESS;
    Verdict verdict = judge_value(c, number);
    /* A pointer is stored, added to or compared in memory only at its full width. */
    bool narrow = insn->operands[0].kind == OPERAND_MEMORY && insn->operands[0].bits < 8 * c->image->word;
    if (narrow) return verdict && !spells_text(number) ? UNLIKELY : NOT_ADDRESS;
    if (!verdict && is_near_data(c, number, SMALL_BIAS)) {
        const Section *section = image_section(c->image, number);
        if (!is_round(number) && !(section && section->role == SECTION_CODE)) verdict = LIKELY;
    }
    if (verdict && mnemonic == ZYDIS_MNEMONIC_MOV && feeds_arithmetic(c, insn, block_end)) return NOT_ADDRESS;
    return verdict;
}

static Verdict judge_displacement(const Classifier *c, const Insn *insn, uint64_t number) {
    bool absolute = !insn->base && !insn->index, computes = insn->mnemonic == ZYDIS_MNEMONIC_LEA;
    if (absolute && !computes) return image_section(c->image, number) ? CERTAIN : NOT_ADDRESS;
    if (absolute) return judge_value(c, number);
    if (insn->base && insn_register(insn->base) == insn_register(ZYDIS_REGISTER_RSP)) return NOT_ADDRESS;
    if (is_in_data(c, number)) return computes && is_round(number) ? UNLIKELY : CERTAIN;
    if (!is_near_data(c, number, computes ? SMALL_BIAS : LARGEST_BIAS) || is_round(number)) return NOT_ADDRESS;
    return computes ? LIKELY : CERTAIN;
}

static Verdict as_noted(const Classifier *c, uint64_t site, uint64_t number, Verdict verdict) {
    Hints here = hints_between(c->image->hints, site, site + 1);
    VEC_EACH (hint, &here.all)
        if ((hint->kind == HINT_POINTER || hint->kind == HINT_NUMBER) &&
            (!hint->numbers.count || hint->numbers.at[0] == number))
            verdict = hint->kind == HINT_POINTER ? CERTAIN : NOT_ADDRESS;
    return verdict;
}

static void decide(Classifier *c, const Shape *shape, uint64_t site, uint64_t number, Verdict verdict) {
    verdict = as_noted(c, site, number, verdict);
    if (verdict == LIKELY || verdict == UNLIKELY)
        VEC_PUSH(c->arena, &c->facts->doubts, (Doubt){shape->address, site, number, verdict == LIKELY});
    if (verdict < LIKELY) return;
    VEC_PUSH(c->arena, &c->facts->anchors, number);
    map_put(c->arena, &c->facts->sites, pair_key(site, number), c->facts->anchors.count);
    if (!map_get(&c->used, number)) map_put(c->arena, &c->used, number, c->image->word);
}

static void note_start(Classifier *c, const Insn *insn) {
    if (insn->operands[0].kind != OPERAND_REGISTER || !insn->operand_count) return;
    Register reg = insn_register(insn->operands[0].reg);
    ZydisMnemonic mnemonic = insn->mnemonic;
    bool steps = mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_INC || mnemonic == ZYDIS_MNEMONIC_SUB;
    if (reg == R_COUNT || !(insn->writes & bit_at(reg)) || steps) return;
    bool is_set = mnemonic == ZYDIS_MNEMONIC_MOV && insn->operands[1].kind == OPERAND_IMMEDIATE &&
                  insn->operands[0].bits == 8 * c->image->word;
    c->starts[reg] = is_set ? MIN(sign_extend((uint64_t)insn->immediate, insn->operands[0].bits), 0) : 0;
}

/* Moves the anchor of the displacement just taken for an address to where the loop around it starts. */
static void anchor_at_start(Classifier *c, const Insn *insn, uint64_t number) {
    uint32_t index = map_get(&c->facts->sites, pair_key(insn->address, number));
    uint64_t first = number + (uint64_t)c->starts[insn_register(insn->base)] +
                     (uint64_t)c->starts[insn_register(insn->index)] * insn->scale;
    const Section *section = index ? image_section(c->image, first) : NULL;
    if (holds_data(section) && number - section->address <= section->size + SMALL_BIAS)
        c->facts->anchors.at[index - 1] = first;
}

static void classify_instruction(Classifier *c, const Shape *shape, const Insn *insn, uint64_t block_end) {
    uint64_t mask = bits_mask(8 * c->image->word), reach = c->data_end + LARGEST_BIAS;
    for (unsigned k = 0; k < insn->operand_count; k++) {
        const Operand *operand = &insn->operands[k];
        bool is_memory = operand->kind == OPERAND_MEMORY;
        if (is_memory ? insn->segment || insn->mnemonic == ZYDIS_MNEMONIC_NOP
                      : operand->kind != OPERAND_IMMEDIATE || insn->flow != FLOW_NEXT)
            continue;
        uint64_t number = (uint64_t)(is_memory ? insn->displacement : insn->immediate) & mask;
        bool subtracts = insn->mnemonic == ZYDIS_MNEMONIC_LEA || insn->mnemonic == ZYDIS_MNEMONIC_ADD;
        if (subtracts && judge_value(c, -number & mask) == CERTAIN) decide(c, shape, insn->address, number, UNLIKELY);
        if (number < c->image->base || number > reach) continue;
        if (!is_memory) {
            decide(c, shape, insn->address, number, judge_immediate(c, insn, number, block_end));
            continue;
        }
        if (insn->base != ZYDIS_REGISTER_RIP)
            decide(c, shape, insn->address, number, judge_displacement(c, insn, number));
        anchor_at_start(c, insn, number);
        if (insn->mnemonic == ZYDIS_MNEMONIC_LEA || operand->bits < 8) continue;
        map_put(c->arena, &c->used, number, operand->bits / 8);
        if (operand->bits == 8 * c->image->word && !insn->base && !insn->index)
            map_put(c->arena, &c->loaded_whole, number, 1);
        if (operand->bits <= 8 * WIDEST_NUMBER) map_put(c->arena, &c->accessed, number, operand->bits / 8);
    }
}

static void classify_code(Classifier *c, const Shape *shape) {
    memset(c->starts, 0, sizeof c->starts);
    VEC_EACH (block, &shape->blocks) {
        Insn insn;
        uint64_t end = block->address + block->size;
        for (uint64_t at = block->address; at < end && decode_at(c->image, at, &insn); at += insn.length) {
            classify_instruction(c, shape, &insn, end);
            note_start(c, &insn);
        }
    }
}

/* Whether an instruction reads or writes a number that starts before `place` and runs over it. */
static bool lies_inside_access(const Classifier *c, uint64_t place) {
    for (unsigned back = 1; back < WIDEST_NUMBER; back++)
        if (map_get(&c->accessed, place - back) > back) return true;
    return false;
}

/* Neighbours in a table of small numbers are alike, and on i386 a run of eights is an address in the program. */
static bool is_run_of_elements(uint64_t number, uint32_t element, unsigned word) {
    if (!element || element > 2) return false;
    uint64_t low = UINT64_MAX, high = 0;
    for (unsigned at = 0; at < word; at += element) {
        low = MIN(low, number >> 8 * at & bits_mask(8 * element));
        high = MAX(high, number >> 8 * at & bits_mask(8 * element));
    }
    return high - low <= RUN_SPREAD;
}

static bool is_known_target(const Classifier *c, uint64_t number) {
    return map_get(&c->code_targets, number) || map_get(&c->used, number) ||
           (is_text(c, number) && !byte_at(c, number - 1));
}

static bool follows_text(const Classifier *c, uint64_t place, unsigned length) {
    while (length && is_printable(byte_at(c, place - length))) length--;
    return !length;
}

static Verdict judge_word(const Classifier *c, uint64_t place, uint64_t number, uint32_t element) {
    unsigned word = c->image->word;
    Verdict verdict = judge_value(c, number);
    if (!verdict) return NOT_ADDRESS;
    bool is_known = is_known_target(c, number), is_plausible = is_known && place % word == 0;
    if (is_plausible && map_get(&c->loaded_whole, place)) return verdict;
    if (spells_text(number) && is_text(c, place) && map_get(&c->accessed, place) != word &&
        follows_text(c, place, is_plausible ? 2 * SHORTEST_TEXT : SHORTEST_TEXT))
        return is_plausible ? UNLIKELY : NOT_ADDRESS;
    for (unsigned i = 0; i < word; i++) {
        uint32_t access = map_get(&c->used, place + i);
        if (access && (i ? verdict < CERTAIN : access < word)) return UNLIKELY;
    }
    bool is_narrow = element && element < word;
    if (place & (word - 1)) return is_known && !is_narrow && !lies_inside_access(c, place) ? LIKELY : NOT_ADDRESS;
    if (is_run_of_elements(number, element, word)) return is_known ? UNLIKELY : NOT_ADDRESS;
    if (is_known) return verdict;
    /* Narrow elements may also be the first field of a struct that holds pointers. */
    return is_narrow ? MIN(verdict, LIKELY) : verdict;
}

/* The words from one place that the code names to the next. */
typedef struct {
    uint32_t first_word; /* in AddressFacts.words */
    uint32_t misses;     /* words that lie among the program's addresses and are none */
    uint64_t first_miss, last_miss;
} Stretch;

/* Where most such words are chance, so are those between them that happen to hit something. */
static void close_stretch(Classifier *c, Stretch *stretch) {
    DataPointerVec *words = &c->facts->words;
    for (uint32_t i = stretch->first_word; stretch->misses > words->count - stretch->first_word && i < words->count;
         i++)
        if (words->at[i].place > stretch->first_miss && words->at[i].place < stretch->last_miss)
            words->at[i].kind = POINTER_DECLINED;
    *stretch = (Stretch){words->count};
}

static void classify_words(Classifier *c, uint64_t start, uint64_t size) {
    size_t available = 0;
    const uint8_t *bytes = image_bytes(c->image, start, &available);
    unsigned word = c->image->word;
    uint64_t end = start + MIN(size, available);
    uint32_t element = 0, table = FIRST_AT_LEAST(&c->jump_tables, address, start);
    Stretch stretch = {c->facts->words.count};
    for (uint64_t place = start; bytes && place + word <= end; place++) {
        if (table < c->jump_tables.count && c->jump_tables.at[table].address <= place) {
            Span skipped = c->jump_tables.at[table++];
            place = MAX(place, skipped.address + skipped.size) - 1;
            continue;
        }
        if (map_get(&c->used, place)) {
            element = map_get(&c->used, place);
            close_stretch(c, &stretch);
        }
        uint64_t number = 0;
        memcpy(&number, bytes + (place - start), word);
        if (number < c->image->base || number > c->data_end || image_reloc(c->image, place)) continue;
        Verdict verdict = as_noted(c, place, number, judge_word(c, place, number, element));
        if (!verdict && place % word == 0) {
            stretch.last_miss = place;
            if (!stretch.misses++) stretch.first_miss = place;
        }
        if (!verdict) continue;
        PointerKind kind = verdict == CERTAIN  ? POINTER_ADDRESS
                           : verdict == LIKELY ? POINTER_DOUBTFUL
                                               : POINTER_DECLINED;
        VEC_PUSH(c->arena, &c->facts->words, (DataPointer){place, number, 0, kind});
        if (verdict >= LIKELY) place += word - 1;
    }
    close_stretch(c, &stretch);
}

static bool is_vouched_for(const Classifier *c, const DataPointer *word) {
    const DataPointerVec *words = &c->facts->words;
    for (uint32_t i = FIRST_AT_LEAST(words, place, word->place - NEIGHBOURHOOD);
         i < words->count && words->at[i].place <= word->place + NEIGHBOURHOOD; i++) {
        const DataPointer *other = &words->at[i];
        bool is_adjacent = other->place + c->image->word == word->place || word->place + c->image->word == other->place;
        if (is_adjacent || is_known_target(c, other->anchor)) return true;
    }
    uint64_t before = 0, after = 0;
    image_read(c->image, word->place - c->image->word, c->image->word, &before);
    image_read(c->image, word->place + c->image->word, c->image->word, &after);
    return map_get(&c->used, word->place) || (!before && !after);
}

/* A word that points at an odd place or into the middle of a string, and lies among numbers, is more likely chance. */
static void decline_lone_words(Classifier *c) {
    VEC_EACH (word, &c->facts->words)
        if ((word->anchor % 4 || is_text(c, word->anchor)) && !is_vouched_for(c, word)) word->kind = POINTER_DECLINED;
}

static int compare_spans(const void *left, const void *right) {
    const Span *x = left, *y = right;
    return x->address != y->address ? COMPARE(x->address, y->address) : COMPARE(x->size, y->size);
}

static void find_code_targets(Classifier *c, const ShapeVec *shapes) {
    VEC_EACH (shape, shapes) {
        if (shape->role != ROLE_START_UP) map_put(c->arena, &c->code_targets, shape->address, 1);
        VEC_EACH (block, &shape->blocks) {
            if (block->end != END_SWITCH) continue;
            if (block->table)
                VEC_PUSH(c->arena, &c->jump_tables,
                         (Span){block->table, (uint64_t)block->edge_count * block->entry_size});
            for (uint32_t i = 0; !block->table && i < block->edge_count; i++)
                map_put(c->arena, &c->code_targets, shape->blocks.at[shape->edges.at[block->first_edge + i]].address,
                        1);
        }
    }
    VEC_SORT(&c->jump_tables, compare_spans);
}

const AddressFacts *numbers_classify(Arena *a, const Image *image, const ShapeVec *shapes) {
    Classifier c = {a, image, NEW(a, AddressFacts, 1), .data_start = UINT64_MAX};
    if (!image_hides_addresses(image)) return c.facts;
    VEC_EACH (section, &image->sections) {
        if (section->module) break; /* a library's addresses are all relocated */
        if (holds_data(section)) c.data_start = MIN(c.data_start, section->address);
        c.data_end = MAX(c.data_end, section->address + section->size);
    }
    find_code_targets(&c, shapes);
    VEC_EACH (shape, shapes)
        if ((shape->role == ROLE_ORDINARY || shape->role == ROLE_MAIN) && shape->address < c.data_end)
            classify_code(&c, shape);
    const ThreadBlock *thread = &image->thread_block;
    VEC_EACH (section, &image->sections) {
        if (section->module) continue;
        bool is_thread = thread->stored && section->address == thread->address;
        if (is_thread || section->role == SECTION_CONSTANT || section->role == SECTION_DATA)
            classify_words(&c, section->address, section->size);
    }
    decline_lone_words(&c);
    return c.facts;
}
