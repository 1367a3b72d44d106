#include "x86/listing.h"

#include "x86/mentions.h"

#include <inttypes.h>

enum { COMMENT_COLUMN = 56, MOST_SOURCES = 8 };

typedef struct {
    ZydisDecoder decoder;
    ZydisFormatter formatter;
    char text[256];
} Formatter;

typedef struct {
    Arena *arena;
    const Image *image;
    Describe *describe;
    void *context;
    Formatter formatter;
    bool has_frame_pointer;
} Listing;

static void start_formatter(Formatter *f, unsigned word) {
    static const struct {
        ZydisFormatterProperty property;
        ZyanUPointer value;
    } style[] = {
        {ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE},
        {ZYDIS_FORMATTER_PROP_FORCE_SIZE, ZYAN_TRUE},
        {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED},
    };
    bool wide = word == 8;
    ZydisDecoderInit(&f->decoder, wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                     wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    ZydisFormatterInit(&f->formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    for (size_t i = 0; i < COUNT_OF(style); i++)
        ZydisFormatterSetProperty(&f->formatter, style[i].property, style[i].value);
}

static bool format(Formatter *f, const uint8_t *bytes, size_t available, uint64_t address) {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&f->decoder, bytes, available, &decoded, operands)) &&
           ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&f->formatter, &decoded, operands,
                                                        decoded.operand_count_visible, f->text, sizeof f->text, address,
                                                        NULL));
}

const char *listing_instruction(Arena *a, unsigned word, const uint8_t *bytes, size_t available, uint64_t address) {
    Formatter f;
    start_formatter(&f, word);
    return format(&f, bytes, available, address) ? arena_format(a, "%s", f.text) : NULL;
}

static void add_comment(const Listing *l, const Insn *insn, ListedInstruction *listed) {
    Text comment = {.arena = l->arena};
    Mention mentions[MOST_MENTIONS];
    unsigned count = mentions_find(l->image, insn, l->has_frame_pointer, mentions);
    for (unsigned i = 0; i < count; i++) {
        Text description = {.arena = comment.arena};
        l->describe(l->context, &description, mentions[i].address, mentions[i].is_certain);
        if (description.count && comment.count) text_add(&comment, ", ");
        if (description.count && !comment.count) listed->subject = mentions[i].address;
        text_bytes(&comment, description.at, description.count);
    }
    listed->comment = text_string(&comment);
}

/* Gives the instruction's length, or 0 if there is none. */
static unsigned list_instruction(Listing *l, uint64_t address, ListedBlock *block) {
    size_t available;
    const uint8_t *bytes = image_bytes(l->image, address, &available);
    Insn insn;
    if (!insn_decode(l->image->word, bytes, available, address, &insn) ||
        !format(&l->formatter, bytes, available, address))
        return 0;
    l->has_frame_pointer |= mentions_sets_frame_pointer(&insn);
    ListedInstruction listed = {address, bytes, insn.length, arena_format(l->arena, "%s", l->formatter.text)};
    add_comment(l, &insn, &listed);
    VEC_PUSH(l->arena, &block->instructions, listed);
    return insn.length;
}

static void print_instruction(Text *out, const ListedInstruction *insn) {
    uint32_t start = out->count;
    text_format(out, "    0x%" PRIx64 "  %s", insn->address, insn->text);
    int width = (int)(out->count - start);
    if (*insn->comment) text_format(out, "%*s; %s", MAX(COMMENT_COLUMN - width, 1), "", insn->comment);
    text_char(out, '\n');
}

static void print_heading(Text *out, const Shape *shape, const CodeBlock *block, const U32Vec *sources) {
    text_format(out, "  block_%" PRIx64 ":", block->address);
    for (uint32_t i = 0; i < MIN(sources->count, MOST_SOURCES); i++)
        text_format(out, "%s block_%" PRIx64, i ? "," : "  ; from", shape->blocks.at[sources->at[i]].address);
    if (sources->count > MOST_SOURCES) text_format(out, " and %u more", sources->count - MOST_SOURCES);
    text_char(out, '\n');
}

static void print_unwinding(Text *out, const Unwinding *step) {
    static const char *const actions[] = {
        [UNWIND_DESTROYS] = "calls the destructor",
        [UNWIND_DESTROYS_POINTEE] = "calls the destructor",
        [UNWIND_RUNS] = "runs the funclet",
        [UNWIND_FINISHES] = "runs the __finally block",
        [UNWIND_FILTERS] = "asks the filter",
        [UNWIND_ACCEPTS] = "enters the __except block",
        [UNWIND_MATCHES] = "tests for the type",
        [UNWIND_CHOOSES] = "goes on where the catch block says",
        [UNWIND_ENTERS] = "calls the funclet",
        [UNWIND_CALLS] = "waits for the function",
        [UNWIND_RETURNS] = "goes on",
        [UNWIND_LEAVES] = "leaves the function",
    };
    text_format(out, "    ; the unwinder %s", actions[step->kind]);
    if (step->callee || step->target) text_format(out, " at 0x%" PRIx64, step->callee | step->target);
    text_char(out, '\n');
}

static void print_ending(Text *out, const Shape *shape, const CodeBlock *block) {
    if (block->unwinding) print_unwinding(out, &shape->unwindings.at[block->unwinding - 1]);
    if (block->end == END_UNRESOLVED) text_add(out, "    ; where execution goes from here is not known\n");
    if (block->end != END_SWITCH) return;
    if (block->table)
        text_format(out, "    ; the table at 0x%" PRIx64 " has %u entries\n", block->table, block->edge_count);
    const uint32_t *edges = shape->edges.at + block->first_edge;
    for (uint32_t first = 0, last = 0; first < block->edge_count; first = ++last) {
        while (last + 1 < block->edge_count && edges[last + 1] == edges[first]) last++;
        text_add(out, "    ;   ");
        if (block->table) text_format(out, last > first ? "%u to %u: " : "%u: ", first, last);
        text_format(out, "block_%" PRIx64 "\n", shape->blocks.at[edges[first]].address);
    }
}

static U32Vec *find_sources(Arena *a, const Shape *shape) {
    U32Vec *sources = NEW(a, U32Vec, shape->blocks.count);
    for (uint32_t b = 0; b < shape->blocks.count; b++) {
        const CodeBlock *block = &shape->blocks.at[b];
        for (uint32_t i = 0; i < block->edge_count; i++) {
            U32Vec *list = &sources[shape->edges.at[block->first_edge + i]];
            if (!list->count || VEC_LAST(list) != b) VEC_PUSH(a, list, b);
        }
    }
    return sources;
}

typedef struct {
    uint64_t distance; /* from the entry, so that parts placed before it come last */
    uint32_t block;
} Place;

static int compare_places(const void *left, const void *right) {
    const Place *a = left;
    const Place *b = right;
    return a->distance != b->distance ? COMPARE(a->distance, b->distance) : COMPARE(a->block, b->block);
}

ListedBlockVec listing_blocks(Arena *a, const Image *image, const Shape *shape, Describe *describe, void *context) {
    Listing l = {a, image, describe, context};
    start_formatter(&l.formatter, image->word);
    VEC(Place) places = {0};
    for (uint32_t b = 0; b < shape->blocks.count; b++) {
        const CodeBlock *block = &shape->blocks.at[b];
        if (block->size || block->end != END_TAIL_CALL)
            VEC_PUSH(a, &places, (Place){block->address - shape->address, b});
    }
    VEC_SORT(&places, compare_places);
    ListedBlockVec blocks = {0};
    VEC_EACH (place, &places) {
        ListedBlock listed = {&shape->blocks.at[place->block]};
        for (uint32_t at = 0, length = 1; length && at < listed.block->size; at += length)
            length = list_instruction(&l, listed.block->address + at, &listed);
        VEC_PUSH(a, &blocks, listed);
    }
    return blocks;
}

void listing_print(Text *out, const Image *image, const Shape *shape, Describe *describe, void *context) {
    const U32Vec *sources = find_sources(out->arena, shape);
    ListedBlockVec blocks = listing_blocks(out->arena, image, shape, describe, context);
    VEC_EACH (listed, &blocks) {
        print_heading(out, shape, listed->block, &sources[listed->block - shape->blocks.at]);
        VEC_EACH (insn, &listed->instructions) print_instruction(out, insn);
        print_ending(out, shape, listed->block);
    }
}
