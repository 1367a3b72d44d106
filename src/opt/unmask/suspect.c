#include "opt/unmask/suspect.h"

enum { MANY_HANDLERS = 6, SEARCH_DEPTH = 8 };

static SectionRole role_at(const Func *f, const Image *image, Ref address) {
    const Section *section = ir_op(f, address) == OP_ADDR ? image_section(image, ir_address(f, address)) : NULL;
    return section ? section->role : SECTION_OTHER;
}

static bool is_initialised(const Func *f, const Image *image, Ref address) {
    return role_at(f, image, address) == SECTION_CONSTANT || role_at(f, image, address) == SECTION_DATA;
}

static Ref first_input(const Func *f, Ref r) {
    for (unsigned i = 0; i < SEARCH_DEPTH && ir_is_pure(f, r) && op_info[ir_op(f, r)].inputs; i++)
        r = ir_input(f, r, 0);
    return r;
}

/* Whether the address walks through the file's own data: a pointer that starts there, or an index into it. */
static bool walks_data(const Func *f, const Image *image, Ref address) {
    int64_t offset;
    Node n = ir_node(f, ir_base(f, address, &offset));
    if (n.op == OP_PHI) return is_initialised(f, image, f->pool.at[n.in[0]]);
    if (n.op != OP_ADD || !is_initialised(f, image, n.in[1])) return false;
    Ref index = first_input(f, n.in[0]);
    /* A plain counter has one step, where each handler moves past its own operands. */
    return ir_op(f, index) == OP_PHI && ir_input(f, index, 1) > 2;
}

/* An ordinary interpreter is handed its code. One that hides a function fetches it from a fixed place. */
bool suspect_virtualiser(const Func *f, const Image *image) {
    Ref opcode = 0;
    uint32_t handlers = 0;
    VEC_EACH (block, &f->blocks) {
        Ref tested = block->succs.count > 1 ? first_input(f, block->values.at[0]) : 0;
        if (ir_op(f, tested) != OP_LOAD || !walks_data(f, image, ir_input(f, tested, 0))) continue;
        handlers = (tested == opcode ? handlers : 1) + block->succs.count - 1;
        opcode = tested;
        if (handlers >= MANY_HANDLERS) return true;
    }
    return false;
}

/* The object that an address starts in. */
static Ref origin_of(const Func *f, Ref address) {
    int64_t offset;
    Node n = ir_node(f, address = ir_base(f, address, &offset));
    return n.op == OP_PHI ? f->pool.at[n.in[0]] : n.op == OP_ADD ? n.in[1] : address;
}

bool suspect_packer(const Func *f, const Image *image) {
    VEC_EACH (block, &f->blocks)
        VEC_EACH (statement, &block->statements) {
            Node n = ir_node(f, statement->node);
            if (n.op == OP_STORE && role_at(f, image, origin_of(f, n.in[0])) == SECTION_CODE) return true;
            SectionRole called = n.op == OP_CALL ? role_at(f, image, f->pool.at[n.in[0]]) : SECTION_CODE;
            if (called == SECTION_DATA || called == SECTION_ZEROED) return true;
        }
    return false;
}
