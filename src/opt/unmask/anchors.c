#include "opt/unmask/anchors.h"

#include "opt/unmask/samples.h"

static bool is_data(const Image *image, uint64_t address) {
    const Section *section = image_section(image, address);
    return section &&
           (section->role == SECTION_CONSTANT || section->role == SECTION_DATA || section->role == SECTION_ZEROED);
}

/* The displacement as an address in the object that the sum reaches where all inputs are zero; or 0. */
static Ref anchored(Func *f, Samples *samples, const Image *image, Node sum) {
    bool is_address = ir_op(f, sum.in[1]) == OP_ADDR;
    if (sum.op != OP_ADD || sum.bits != 8 * f->word || !(is_address || (f->base && ir_is_const(f, sum.in[1]))))
        return 0;
    uint64_t mask = bits_mask(sum.bits), displacement = is_address ? ir_address(f, sum.in[1]) : ir_value(f, sum.in[1]);
    if (image_section(image, (is_address ? ir_anchor(f, sum.in[1]) : displacement) & mask)) return 0;
    uint64_t reached = (displacement + samples_of(samples, sum.in[0]).at[SAMPLE_OF_ZEROS]) & mask;
    int64_t offset = sign_extend(displacement - reached, sum.bits);
    return is_data(image, reached) && offset == (int32_t)offset ? ir_addr(f, reached, (int32_t)offset) : 0;
}

void anchors_repair(Func *f, const Image *image) {
    Samples samples = {f};
    for (Ref r = 1, count = f->nodes.count; r < count; r++) {
        Node n = ir_node(f, r);
        Ref address = n.op == OP_ADD && ir_op(f, n.in[1]) == OP_ADDR ? anchored(f, &samples, image, n) : 0;
        if (address) f->nodes.at[n.in[1]] = ir_node(f, address);
    }
    /* In a program at a fixed address the displacement is a mere number, which other code may share. */
    VEC_EACH (block, &f->blocks)
        VEC_EACH (statement, &block->statements) {
            Node n = ir_node(f, statement->node), sum = ir_node(f, n.op == OP_LOAD || n.op == OP_STORE ? n.in[0] : 0);
            Ref address = sum.op == OP_ADD && ir_is_const(f, sum.in[1]) ? anchored(f, &samples, image, sum) : 0;
            Ref repaired = address ? ir_binary(f, OP_ADD, sum.in[0], address) : 0;
            if (repaired) f->nodes.at[statement->node].in[0] = repaired;
        }
}
