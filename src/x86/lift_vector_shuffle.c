/* lift_vector_shuffle.c: shuffles, unpacks, blends and byte shifts.
 * Compilers use these to pair up scalars and to take them apart again, which folds away only if the IR sees the
 * pieces. So a shuffle's own meaning is run on numbered bytes, to learn where each goes; if few pieces move, they are
 * spelled out, and otherwise the intrinsic reads better. */
#include "x86/lift_vector.h"

enum { MOST_PIECES = 4, SOURCE_BYTES = 32, FROM_SOURCE = 64 };

/* For each byte of the result: 0 if it is cleared, or else FROM_SOURCE + SOURCE_BYTES * source + byte. */
typedef struct {
    Value from;
    unsigned size;
} Routing;

static bool takes_indices(const Lifter *l, const IntrinsicRow *row) {
    switch (row->vex) {
    case ZYDIS_MNEMONIC_VPSHUFB:
    case ZYDIS_MNEMONIC_VPERMD:
    case ZYDIS_MNEMONIC_VPERMPS: return true;
    case ZYDIS_MNEMONIC_VPERMILPS:
    case ZYDIS_MNEMONIC_VPERMILPD: return !vector_has_immediate(l);
    default: return false;
    }
}

/* False if it depends on indices that are not constant. */
static bool find_routing(const Lifter *l, const VectorIntrinsic *v, Ref indices, Routing *routing) {
    Value in[3];
    for (unsigned i = 0; i < 2 * SOURCE_BYTES; i++) in[i / SOURCE_BYTES].u8[i % SOURCE_BYTES] = FROM_SOURCE + i;
    if (indices && !ir_constant(l->f, indices, &in[1])) return false;
    if (vector_has_immediate(l)) in[v->intrinsic.param_count - 1] = value_of(vector_immediate(l));
    v->intrinsic.evaluate(&v->intrinsic, in, &routing->from);
    routing->size = v->intrinsic.results[0].bits / 8U;
    return true;
}

static bool moves_whole_pieces(const Routing *routing, unsigned piece) {
    for (unsigned i = 0; i < routing->size; i++) {
        unsigned start = routing->from.u8[i - i % piece];
        if (start % piece || routing->from.u8[i] != (start ? start + i % piece : 0)) return false;
    }
    return true;
}

static bool is_broadcast(const Routing *routing, unsigned piece) {
    return !memcmp(routing->from.u8, routing->from.u8 + piece, routing->size - piece);
}

static bool is_assembled(const Func *f, Ref vector) {
    Op op = ir_op(f, vector);
    return op == OP_CONCAT || op == OP_INSERT || op == OP_ZEXT || op == OP_SPLAT || op == OP_CONST;
}

/* Whether all four lanes of one true vector change places, as in a cipher's rotation. */
static bool rearranges_vector(const Func *f, const Routing *routing, Ref source) {
    uint64_t taken = 0;
    for (unsigned i = 0; i < routing->size; i += 4) taken |= bit_at(routing->from.u8[i] / 4U);
    return taken == UINT64_C(15) << (FROM_SOURCE / 4) && !is_assembled(f, source);
}

static Ref piece_from(Lifter *l, const Ref *sources, unsigned from, unsigned piece) {
    if (!from) return ir_const(l->f, 8 * piece, 0);
    return ir_extract(l->f, 8 * piece, sources[(from - FROM_SOURCE) / SOURCE_BYTES], 8 * (from % SOURCE_BYTES));
}

/* Gives 0 if the intrinsic reads better. */
static Ref spell_out(Lifter *l, const Routing *routing, const Ref *sources) {
    unsigned piece = routing->size;
    while (piece > 1 && !moves_whole_pieces(routing, piece)) piece /= 2;
    if (piece <= 8 && is_broadcast(routing, piece))
        return ir_convert(l->f, OP_SPLAT, 8 * routing->size, piece_from(l, sources, routing->from.u8[0], piece));
    unsigned count = routing->size / piece;
    if (count > MOST_PIECES || (piece == 4 && rearranges_vector(l->f, routing, sources[0]))) return 0;
    Ref pieces[MOST_PIECES] = {0};
    for (unsigned i = 0; i < count; i++) pieces[i] = piece_from(l, sources, routing->from.u8[(size_t)i * piece], piece);
    return vector_join(l, pieces, count);
}

bool lift_vector_shuffle(Lifter *l) {
    const IntrinsicRow *row = intrinsics_shuffle(l->insn->mnemonic);
    if (!row) return false;
    bool indexed = takes_indices(l, row);
    if (indexed && (row->vex == ZYDIS_MNEMONIC_VPERMILPS || row->vex == ZYDIS_MNEMONIC_VPERMILPD)) row += BY_VECTOR;
    const VectorIntrinsic *v = vector_form(l, row);
    Ref sources[2] = {0};
    vector_sources(l, v, sources);
    if (row->vex == ZYDIS_MNEMONIC_VPERMD || row->vex == ZYDIS_MNEMONIC_VPERMPS) { /* their indices come first */
        Ref indices = sources[0];
        sources[0] = sources[1];
        sources[1] = indices;
    }
    Routing routing;
    Ref result = find_routing(l, v, indexed ? sources[1] : 0, &routing) ? spell_out(l, &routing, sources) : 0;
    lift_write(l, 0, result ? result : vector_call(l, v, sources));
    return true;
}
