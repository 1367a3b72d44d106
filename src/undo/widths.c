/* An int that indexes memory is kept extended, or even multiplied by the size of an element, in a whole register. This
 * gives such phis the int again, and leaves the widening to their uses, where C does it unasked. */
#include "ir/fold.h"
#include "undo/editor.h"

enum { INT_BITS = 32, MOST_SWEEPS = 6, LARGEST_ELEMENT = 128 };

typedef enum { HOLDS_LONG, HOLDS_SMALL, HOLDS_EXTENDED_INT } Holding;

static Holding holding_of(const Func *f, const uint8_t *holdings, Ref r) {
    Node n = ir_node(f, r);
    switch (n.op) {
    case OP_PHI: return holdings[r];
    case OP_UNDEF: return HOLDS_SMALL;
    case OP_CONST: return ir_signed(f, r) == (int32_t)ir_signed(f, r) ? HOLDS_SMALL : HOLDS_LONG;
    case OP_SEXT: return HOLDS_EXTENDED_INT;
    case OP_ZEXT: return f->known[r].zeros >> (INT_BITS - 1) & 1 ? HOLDS_SMALL : HOLDS_LONG;
    default: return HOLDS_LONG;
    }
}

/* Optimistic, so that cycles of phis are found too. False if that does not settle soon. */
static bool find_holdings(const Func *f, RefVec *phis, uint8_t *holdings) {
    for (unsigned sweep = 0; sweep < MOST_SWEEPS; sweep++) {
        bool changed = false;
        uint32_t kept = 0;
        VEC_EACH (phi, phis) {
            Holding all = HOLDS_SMALL;
            for (uint32_t i = 0; all && i < ir_input(f, *phi, 1); i++) {
                Holding own = holding_of(f, holdings, ir_phi_operands(f, *phi)[i]);
                all = own ? MAX(all, own) : HOLDS_LONG;
            }
            changed |= all != holdings[*phi];
            holdings[*phi] = (uint8_t)all;
            if (all) phis->at[kept++] = *phi;
        }
        phis->count = kept;
        if (!changed) return true;
    }
    return false;
}

static Ref operand_of(const Editor *e, Ref phi, uint32_t edge) {
    return editor_current(e, ir_phi_operands(e->f, phi)[edge]);
}

static Ref unscaled(Func *f, Ref r, int64_t scale) {
    if (scale == 1) return r;
    return ir_is_const(f, r) ? ir_const(f, ir_bits(f, r), (uint64_t)(ir_signed(f, r) / scale)) : ir_input(f, r, 0);
}

/* A phi of the low bits of each operand, as it was before it was multiplied by `scale`. */
static Ref phi_of_parts(Editor *e, Ref phi, unsigned bits, int64_t scale) {
    Func *f = e->f;
    Ref parts = editor_add_phi(e, ir_input(f, phi, 2), bits, NULL);
    for (uint32_t edge = 0; edge < ir_input(f, phi, 1); edge++) {
        Ref part = ir_resize(f, bits, unscaled(f, operand_of(e, phi, edge), scale));
        ir_phi_operands(f, parts)[edge] = part;
    }
    return parts;
}

/* The size of an element by which every operand of the phi is multiplied, if a constant may be taken so too; or 1. */
static int64_t common_scale(const Editor *e, Ref phi) {
    const Func *f = e->f;
    uint64_t scale = 0;
    for (uint32_t edge = 0; edge < ir_input(f, phi, 1); edge++) {
        if (ir_is_const(f, operand_of(e, phi, edge))) continue;
        uint64_t own = fold_factor(f, operand_of(e, phi, edge));
        if (own < 2 || own > LARGEST_ELEMENT || (scale && own != scale)) return 1;
        scale = own;
    }
    for (uint32_t edge = 0; scale && edge < ir_input(f, phi, 1); edge++)
        if (ir_is_const(f, operand_of(e, phi, edge)) && ir_signed(f, operand_of(e, phi, edge)) % (int64_t)scale)
            return 1;
    return scale ? (int64_t)scale : 1;
}

static void unscale(Editor *e, Ref phi, int64_t scale) {
    Func *f = e->f;
    bool is_int = ir_bits(f, phi) > INT_BITS;
    for (uint32_t edge = 0; is_int && edge < ir_input(f, phi, 1); edge++) {
        Ref index = unscaled(f, operand_of(e, phi, edge), scale);
        is_int = ir_op(f, index) != OP_PHI && holding_of(f, NULL, index);
    }
    Ref index = phi_of_parts(e, phi, is_int ? INT_BITS : ir_bits(f, phi), scale);
    editor_replace(
        e, phi, ir_with(f, OP_MUL, is_int ? ir_convert(f, OP_SEXT, ir_bits(f, phi), index) : index, (uint64_t)scale));
}

void undo_widths(Editor *e) {
    Func *f = e->f;
    RefVec wide = {0};
    VEC_EACH (block, &f->blocks)
        for (uint32_t i = block->phis.count; i-- > 0;) {
            Ref phi = block->phis.at[i];
            if (ir_bits(f, phi) != 8 * f->word || phi >= e->original || editor_is_replaced(e, phi)) continue;
            int64_t scale = common_scale(e, phi);
            if (scale > 1)
                unscale(e, phi, scale);
            else if (f->word == 8)
                VEC_PUSH(e->arena, &wide, phi);
        }
    if (!wide.count) return;
    uint8_t *holdings = NEW(e->arena, uint8_t, f->nodes.count);
    VEC_EACH (phi, &wide) holdings[*phi] = HOLDS_SMALL;
    if (!find_holdings(f, &wide, holdings)) return;
    VEC_EACH (phi, &wide)
        if (holdings[*phi] == HOLDS_EXTENDED_INT)
            editor_replace(e, *phi, ir_convert(f, OP_SEXT, 64, phi_of_parts(e, *phi, INT_BITS, 1)));
}
