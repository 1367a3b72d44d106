/* The evidence is that of Ramblr (Wang et al., NDSS 2017) and Ddisasm (Flores-Montoya and Schulte, USENIX Security
 * 2020): how a number is used, what lies at the address that it would be, and how the word that holds it is read.
 * A biased base keeps its own value as its anchor, and the data layout joins it to the object that it reaches; but
 * where an index is seen to start below zero, the anchor is the first element. */
#include "shape/numbers.h"

#include "base/bits.h"
#include "base/text.h"
#include "facts/hints.h"
#include "load/modules.h"
#include "shape/lists.h"
#include "x86/idioms.h"

enum {
    LARGEST_BIAS = 1 << 16,  /* how far outside the data the base of an indexed access may lie */
    SMALL_BIAS = 256,        /* the same for a pointer that is only moved or compared */
    NEIGHBOURHOOD = 256,     /* bytes within which pointers vouch for each other */
    SHORTEST_TEXT = 2,       /* characters before a word that spells three more */
    RUN_SPREAD = 16,         /* between neighbours in a table of small numbers */
    WIDEST_NUMBER = 10,      /* bytes */
    LOOK_AHEAD = 6,          /* instructions searched for the first use of a moved number */
    SHORTEST_PART = 1 << 15, /* bytes of data in one task */
};

typedef enum { NOT_ADDRESS, UNLIKELY, LIKELY, CERTAIN } Verdict;

typedef struct {
    uint64_t address, size;
} Span;

/* A number in an instruction. What earlier functions do with the same number is not known when it is found. */
typedef struct {
    uint64_t site, number, anchor;
    uint8_t verdicts[2]; /* if nothing has used it yet, and if something has */
    bool is_negated;     /* it is its negative that may have been used */
    bool is_loaded_whole;
    uint16_t access; /* bytes */
} Sighting;

typedef VEC(Sighting) SightingVec;

/* What code does with an address that it refers to. */
typedef union {
    struct {
        uint16_t size;        /* of a direct or indexed access there, or a word */
        uint8_t access;       /* the same for the accesses alone, without those of vectors */
        bool is_loaded_whole; /* an instruction names it, and reads or writes it as one word */
    };
    uint32_t value;
} Usage;

/* Some of a section, from one place that the code names to another. */
typedef struct {
    uint64_t start, end, section_end;
    DataPointerVec words;
} Part;

typedef struct {
    Arena *arena, *scratch;
    const Image *image;
    const ShapeVec *shapes;
    AddressFacts *facts;
    uint64_t data_start, data_end;
    Map code_targets;    /* functions, and the labels of computed gotos */
    Map usages;          /* by address */
    Map round_places;    /* round numbers at which some instruction, early or late, reads or writes */
    uint64_t *has_usage; /* a bit for each address modulo `usage_bits`, which saves most searches */
    uint64_t usage_bits;
    VEC(Span) jump_tables;
    SightingVec *sightings; /* for each shape */
    VEC(Part) parts;
} Classifier;

/* The work on one function. */
typedef struct {
    const Classifier *classifier;
    Arena *arena;
    SightingVec found;
    int64_t starts[R_COUNT + 1]; /* the negative number that each register was last set to, or 0 */
} Reading;

static inline Usage usage_at(const Classifier *c, uint64_t address) {
    bool may_have = c->has_usage[(address & (c->usage_bits - 1)) / 64] & bit_at(address % 64);
    return (Usage){.value = may_have ? map_get(&c->usages, address) : 0};
}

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

static uint64_t byte_at(const Classifier *c, uint64_t address) {
    uint64_t byte = 0;
    return image_read(c->image, address, 1, &byte) ? byte : 0;
}

static bool is_text(const Classifier *c, uint64_t address) {
    const Section *section = image_section(c->image, address);
    uint64_t first = byte_at(c, address);
    return section && section->role == SECTION_CONSTANT && is_plain_byte(first ? first : byte_at(c, address - 1));
}

/* Masks and round numbers fall among a large program's addresses by chance. */
static bool is_round(uint64_t number) { return trailing_zeros(number) >= 16 || trailing_zeros(number + 1) >= 16; }

/* Three characters and a terminator, where the program is mapped at 0x400000. */
static bool spells_text(uint64_t number) {
    return number >> 24 == 0 && is_plain_byte(number & 0xff) && is_plain_byte(number >> 8 & 0xff) &&
           is_plain_byte(number >> 16);
}

/* What the number's value alone says. */
static Verdict judge_value(const Classifier *c, uint64_t number, bool is_used) {
    if (number < c->image->base || number > c->data_end) return NOT_ADDRESS;
    if (map_get(&c->code_targets, number)) return is_round(number) || number % 4096 == 0 ? LIKELY : CERTAIN;
    if (!is_in_data(c, number)) return NOT_ADDRESS;
    if (is_used || is_text(c, number)) return CERTAIN;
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

/* Whether the register that `move` fills is next multiplied, divided, or shifted by a variable count. */
static bool feeds_arithmetic(const Classifier *c, const Insn *move, uint64_t block_end) {
    if (move->operands[0].kind != OPERAND_REGISTER) return false;
    Register filled = insn_register(move->operands[0].reg);
    Insn next = *move;
    for (unsigned i = 0; i < LOOK_AHEAD && next.address + next.length < block_end; i++) {
        if (!code_decode_in(code_at_address(c->image, insn_end(&next)), c->image, &next) || next.flow != FLOW_NEXT)
            break;
        bool shifts = next.mnemonic == ZYDIS_MNEMONIC_SHR || next.mnemonic == ZYDIS_MNEMONIC_SAR;
        for (unsigned k = 0; k < next.operand_count; k++)
            if (next.operands[k].kind == OPERAND_REGISTER && insn_register(next.operands[k].reg) == filled)
                return is_only_for_numbers(next.mnemonic) || (shifts && next.operands[1].kind == OPERAND_REGISTER);
        if (next.writes & bit_at(filled)) break;
    }
    return false;
}

static Verdict judge_immediate(const Classifier *c, const Insn *insn, uint64_t number, bool is_used,
                               uint64_t block_end) {
    ZydisMnemonic mnemonic = insn->mnemonic;
    bool moves = mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_PUSH;
    if (!moves && mnemonic != ZYDIS_MNEMONIC_CMP && mnemonic != ZYDIS_MNEMONIC_ADD && mnemonic != ZYDIS_MNEMONIC_SUB)
        return NOT_ADDRESS;
    Verdict verdict = judge_value(c, number, is_used);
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

static Verdict judge_displacement(const Classifier *c, const Insn *insn, uint64_t number, bool is_used) {
    bool absolute = !insn->base && !insn->index, computes = insn->mnemonic == ZYDIS_MNEMONIC_LEA;
    if (absolute && !computes) return image_section(c->image, number) ? CERTAIN : NOT_ADDRESS;
    if (absolute) return judge_value(c, number, is_used);
    if (insn->base && insn_register(insn->base) == insn_register(ZYDIS_REGISTER_RSP)) return NOT_ADDRESS;
    if (is_in_data(c, number)) return !computes || !is_round(number) ? CERTAIN : is_used ? LIKELY : UNLIKELY;
    if (!is_near_data(c, number, computes ? SMALL_BIAS : LARGEST_BIAS) || is_round(number)) return NOT_ADDRESS;
    return computes ? LIKELY : CERTAIN;
}

static Verdict as_noted(const Classifier *c, uint64_t site, uint64_t number, Verdict verdict) {
    if (!c->image->hints) return verdict;
    Hints here = hints_between(c->image->hints, site, site + 1);
    VEC_EACH (hint, &here.all)
        if ((hint->kind == HINT_POINTER || hint->kind == HINT_NUMBER) &&
            (!hint->numbers.count || hint->numbers.at[0] == number))
            verdict = hint->kind == HINT_POINTER ? CERTAIN : NOT_ADDRESS;
    return verdict;
}

static void note_start(Reading *r, const Insn *insn) {
    if (insn->operands[0].kind != OPERAND_REGISTER || !insn->operand_count) return;
    Register reg = insn_register(insn->operands[0].reg);
    ZydisMnemonic mnemonic = insn->mnemonic;
    bool steps = mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_INC || mnemonic == ZYDIS_MNEMONIC_SUB;
    if (reg == R_COUNT || !(insn->writes & bit_at(reg)) || steps) return;
    bool is_set = mnemonic == ZYDIS_MNEMONIC_MOV && insn->operands[1].kind == OPERAND_IMMEDIATE &&
                  insn->operands[0].bits == 8 * r->classifier->image->word;
    r->starts[reg] = is_set ? MIN(sign_extend((uint64_t)insn->immediate, insn->operands[0].bits), 0) : 0;
}

/* The anchor of a displacement is where the loop around it starts. */
static uint64_t anchor_at_start(const Reading *r, const Insn *insn, uint64_t number) {
    uint64_t first = number + (uint64_t)r->starts[insn_register(insn->base)] +
                     (uint64_t)r->starts[insn_register(insn->index)] * insn->scale;
    const Section *section = first == number ? NULL : image_section(r->classifier->image, first);
    return holds_data(section) && number - section->address <= section->size + SMALL_BIAS ? first : number;
}

static void add_sighting(Reading *r, Sighting sighting) {
    if (sighting.verdicts[false] || sighting.verdicts[true] || sighting.access) VEC_PUSH(r->arena, &r->found, sighting);
}

static void read_negative(Reading *r, const Insn *insn, uint64_t number) {
    const Classifier *c = r->classifier;
    Sighting sighting = {insn->address, number, number, .is_negated = true};
    for (unsigned is_used = 0; is_used < 2; is_used++)
        if (judge_value(c, -number & bits_mask(8 * c->image->word), is_used) == CERTAIN)
            sighting.verdicts[is_used] = as_noted(c, insn->address, number, UNLIKELY);
    add_sighting(r, sighting);
}

static void read_number(Reading *r, const Insn *insn, const Operand *operand, uint64_t number, uint64_t block_end) {
    const Classifier *c = r->classifier;
    bool is_memory = operand->kind == OPERAND_MEMORY;
    Sighting sighting = {insn->address, number, is_memory ? anchor_at_start(r, insn, number) : number};
    Verdict verdict = NOT_ADDRESS;
    for (unsigned is_used = 0; is_used < 2 && !(is_memory && insn->base == ZYDIS_REGISTER_RIP); is_used++) {
        if (verdict != CERTAIN)
            verdict = is_memory ? judge_displacement(c, insn, number, is_used)
                                : judge_immediate(c, insn, number, is_used, block_end);
        sighting.verdicts[is_used] = as_noted(c, insn->address, number, verdict);
    }
    if (is_memory && insn->mnemonic != ZYDIS_MNEMONIC_LEA) {
        sighting.access = operand->bits / 8;
        sighting.is_loaded_whole = sighting.access == c->image->word && !insn->base && !insn->index;
    }
    add_sighting(r, sighting);
}

static void read_instruction(Reading *r, const Insn *insn, uint64_t block_end) {
    const Classifier *c = r->classifier;
    uint64_t mask = bits_mask(8 * c->image->word), reach = c->data_end + LARGEST_BIAS;
    for (unsigned k = 0; k < insn->operand_count; k++) {
        const Operand *operand = &insn->operands[k];
        bool is_memory = operand->kind == OPERAND_MEMORY;
        if (is_memory ? insn->segment || insn->mnemonic == ZYDIS_MNEMONIC_NOP
                      : operand->kind != OPERAND_IMMEDIATE || insn->flow != FLOW_NEXT)
            continue;
        uint64_t number = (uint64_t)(is_memory ? insn->displacement : insn->immediate) & mask;
        if (insn->mnemonic == ZYDIS_MNEMONIC_LEA || insn->mnemonic == ZYDIS_MNEMONIC_ADD)
            read_negative(r, insn, number);
        if (number >= c->image->base && number <= reach) read_number(r, insn, operand, number, block_end);
    }
}

static void read_function(void *classifier, Worker *worker, uint32_t index) {
    const Classifier *c = classifier;
    const Shape *shape = &c->shapes->at[index];
    if ((shape->role != ROLE_ORDINARY && shape->role != ROLE_MAIN) || shape->address >= c->data_end) return;
    Reading r = {c, &worker->scratch};
    VEC_EACH (block, &shape->blocks) {
        Insn insn;
        uint64_t end = block->address + block->size;
        for (Code code = code_at_address(c->image, block->address);
             code.address < end && code.bytes && code_decode_in(code, c->image, &insn);
             code = code_from(code, insn_end(&insn))) {
            read_instruction(&r, &insn, end);
            note_start(&r, &insn);
        }
    }
    c->sightings[index] = r.found;
    VEC_MOVE(&worker->interim, &c->sightings[index]);
}

static void decide(Classifier *c, const Shape *shape, const Sighting *sighting) {
    AddressFacts *facts = c->facts;
    uint64_t number = sighting->number;
    Usage before = usage_at(c, number), usage = before;
    bool is_used = (sighting->is_negated ? usage_at(c, -number & bits_mask(8 * c->image->word)) : usage).size;
    Verdict verdict = sighting->verdicts[is_used || (is_round(number) && map_get(&c->round_places, number))];
    if (verdict == LIKELY || verdict == UNLIKELY)
        VEC_PUSH(c->arena, &facts->doubts, (Doubt){shape->address, sighting->site, number, verdict == LIKELY});
    if (verdict >= LIKELY) {
        bool is_biased = sighting->anchor != number;
        if (is_biased) VEC_PUSH(c->arena, &facts->anchors, sighting->anchor);
        map_put(c->arena, &facts->sites, pair_key(sighting->site, number),
                is_biased ? facts->anchors.count : OWN_ANCHOR);
        if (!usage.size) usage.size = (uint16_t)c->image->word;
    }
    if (sighting->access) usage.size = sighting->access;
    if (sighting->access && sighting->access <= WIDEST_NUMBER) usage.access = (uint8_t)sighting->access;
    usage.is_loaded_whole |= sighting->is_loaded_whole;
    if (usage.value == before.value) return;
    map_put(c->scratch, &c->usages, number, usage.value);
    c->has_usage[(number & (c->usage_bits - 1)) / 64] |= bit_at(number % 64);
}

static void classify_code(Classifier *c, Pool *pool) {
    c->sightings = NEW(c->scratch, SightingVec, c->shapes->count);
    pool_run(pool, c->shapes->count, read_function, c, NULL);
    uint32_t addresses = 0;
    for (uint32_t i = 0; i < c->shapes->count; i++)
        VEC_EACH (sighting, &c->sightings[i]) {
            addresses += sighting->verdicts[true] >= LIKELY;
            if (sighting->access && is_round(sighting->number))
                map_put(c->scratch, &c->round_places, sighting->number, 1);
        }
    map_reserve(c->arena, &c->facts->sites, addresses);
    for (uint32_t i = 0; i < c->shapes->count; i++)
        VEC_EACH (sighting, &c->sightings[i]) decide(c, &c->shapes->at[i], sighting);
}

/* Whether an instruction reads or writes a number that starts before `place` and runs over it. */
static bool lies_inside_access(const Classifier *c, uint64_t place) {
    for (unsigned back = 1; back < WIDEST_NUMBER; back++)
        if (usage_at(c, place - back).access > back) return true;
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
    return map_get(&c->code_targets, number) || usage_at(c, number).size ||
           (is_text(c, number) && !byte_at(c, number - 1));
}

static bool follows_text(const Classifier *c, uint64_t place, unsigned length) {
    while (length && is_plain_byte(byte_at(c, place - length))) length--;
    return !length;
}

static Verdict judge_word(const Classifier *c, uint64_t place, uint64_t number, uint32_t element) {
    unsigned word = c->image->word;
    Verdict verdict = judge_value(c, number, usage_at(c, number).size);
    if (!verdict) return NOT_ADDRESS;
    bool is_known = is_known_target(c, number), is_plausible = is_known && place % word == 0;
    if (is_plausible && usage_at(c, place).is_loaded_whole) return verdict;
    if (spells_text(number) && is_text(c, place) && usage_at(c, place).access != word &&
        follows_text(c, place, is_plausible ? 2 * SHORTEST_TEXT : SHORTEST_TEXT))
        return is_plausible ? UNLIKELY : NOT_ADDRESS;
    for (unsigned i = 0; i < word; i++) {
        uint32_t access = usage_at(c, place + i).size;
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
    uint32_t first_word; /* in its part */
    uint32_t misses;     /* words that lie among the program's addresses and are none */
    uint64_t first_miss, last_miss;
} Stretch;

/* Where most such words are chance, so are those between them that happen to hit something. */
static void close_stretch(DataPointerVec *words, Stretch *stretch) {
    for (uint32_t i = stretch->first_word; stretch->misses > words->count - stretch->first_word && i < words->count;
         i++)
        if (words->at[i].place > stretch->first_miss && words->at[i].place < stretch->last_miss)
            words->at[i].kind = POINTER_DECLINED;
    *stretch = (Stretch){words->count};
}

static void classify_part(void *classifier, Worker *worker, uint32_t index) {
    const Classifier *c = classifier;
    Part *part = &c->parts.at[index];
    uint64_t start = part->start;
    const uint8_t *bytes = code_at_address(c->image, start).bytes;
    unsigned word = c->image->word;
    uint32_t element = 0, table = FIRST_AT_LEAST(&c->jump_tables, address, start);
    table -= table && start - c->jump_tables.at[table - 1].address < c->jump_tables.at[table - 1].size;
    DataPointerVec words = {0};
    Stretch stretch = {0};
    for (uint64_t place = start, end = MIN(part->end, part->section_end - word + 1); place < end; place++) {
        if (table < c->jump_tables.count && c->jump_tables.at[table].address <= place) {
            Span skipped = c->jump_tables.at[table++];
            place = MAX(place, skipped.address + skipped.size) - 1;
            continue;
        }
        if (usage_at(c, place).size) {
            element = usage_at(c, place).size;
            close_stretch(&words, &stretch);
        }
        uint64_t number = stored_word(bytes + (place - start), word);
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
        VEC_PUSH(&worker->scratch, &words, (DataPointer){place, number, 0, kind});
        if (verdict >= LIKELY) place += word - 1;
    }
    close_stretch(&words, &stretch);
    part->words = words;
    VEC_MOVE(&worker->interim, &part->words);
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
    return usage_at(c, word->place).size || (!before && !after);
}

/* A word that points at an odd place or into the middle of a string, and lies among numbers, is more likely chance. */
static void decline_lone_words(void *classifier, Worker *worker, uint32_t index) {
    (void)worker;
    const Classifier *c = classifier;
    VEC_EACH (word, &c->parts.at[index].words)
        if ((word->anchor % 4 || is_text(c, word->anchor)) && !is_vouched_for(c, word)) word->kind = POINTER_DECLINED;
}

static void divide_section(Classifier *c, const Section *section) {
    unsigned word = c->image->word;
    uint64_t start = section->address, end = start + MIN(section->size, code_at_address(c->image, start).size);
    while (start + word <= end) {
        uint64_t cut = (start + SHORTEST_PART) & ~(uint64_t)(word - 1);
        while (cut < end && !usage_at(c, cut).size) cut += word;
        VEC_PUSH(c->scratch, &c->parts, (Part){start, cut, end});
        start = cut;
    }
}

static void classify_words(Classifier *c, Pool *pool) {
    const ThreadBlock *thread = &c->image->thread_block;
    VEC_EACH (section, &c->image->sections) {
        bool is_thread = thread->stored && section->address == thread->address;
        if (!section->module && (is_thread || section->role == SECTION_CONSTANT || section->role == SECTION_DATA))
            divide_section(c, section);
    }
    pool_run(pool, c->parts.count, classify_part, c, NULL);
    DataPointerVec *words = &c->facts->words;
    size_t count = 0;
    VEC_EACH (part, &c->parts) count += part->words.count;
    if (!count) return;
    VEC_RESERVE(c->arena, words, count);
    VEC_EACH (part, &c->parts) {
        part->words.at = memcpy(words->at + words->count, part->words.at, part->words.count * sizeof(DataPointer));
        words->count += part->words.count;
    }
    pool_run(pool, c->parts.count, decline_lone_words, c, NULL);
}

static int compare_spans(const void *left, const void *right) {
    const Span *x = left, *y = right;
    return x->address != y->address ? COMPARE(x->address, y->address) : COMPARE(x->size, y->size);
}

static void find_code_targets(Classifier *c) {
    VEC_EACH (shape, c->shapes) {
        if (shape->role != ROLE_START_UP) map_put(c->scratch, &c->code_targets, shape->address, 1);
        VEC_EACH (block, &shape->blocks) {
            if (block->end != END_SWITCH) continue;
            if (block->table)
                VEC_PUSH(c->scratch, &c->jump_tables,
                         (Span){block->table, (uint64_t)block->edge_count * block->entry_size});
            for (uint32_t i = 0; !block->table && i < block->edge_count; i++)
                map_put(c->scratch, &c->code_targets, shape->blocks.at[shape->edges.at[block->first_edge + i]].address,
                        1);
        }
    }
    VEC_SORT(&c->jump_tables, compare_spans);
}

const AddressFacts *numbers_classify(Arena *a, Arena *scratch, Pool *pool, const Image *image, const ShapeVec *shapes) {
    Classifier c = {a, scratch, image, shapes, NEW(a, AddressFacts, 1), .data_start = UINT64_MAX};
    if (!image_hides_addresses(image)) return c.facts;
    VEC_EACH (section, &image->sections) {
        if (section->module) break; /* a library's addresses are all relocated */
        if (holds_data(section)) c.data_start = MIN(c.data_start, section->address);
        c.data_end = MAX(c.data_end, section->address + section->size);
    }
    c.usage_bits = bit_at(bit_length(modules_size(image) | 64));
    c.has_usage = NEW(scratch, uint64_t, c.usage_bits / 64);
    find_code_targets(&c);
    classify_code(&c, pool);
    classify_words(&c, pool);
    pool_end_phase(pool);
    return c.facts;
}
