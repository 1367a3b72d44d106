/* text_form.h: what the printer and the parser must agree on. Private to them. */
#pragma once
#include "ir/ir.h"

extern const char *const exit_words[EXIT_RETURN + 1];
extern const char *const warning_words[WARNING_KINDS];

static inline bool is_leaf(Op op) { return op_info[op].traits & PURE && !op_info[op].inputs; }

/* Its width is a word, and is not written. */
static inline bool is_pointer_leaf(Op op) { return op == OP_ADDR || op == OP_FRAME || op == OP_TLS || op == OP_REST; }

/* A number, in[2], follows its operands. */
static inline bool takes_number(Op op) { return op == OP_EXTRACT || op == OP_INSERT || op == OP_RESULT; }

/* The width that a constant has as operand `index` of n, unless another is written; 0 if it must be written. */
static inline unsigned implied_bits(const Func *f, Node n, uint32_t index) {
    if (n.op == OP_PHI || (n.op == OP_SELECT && index)) return n.bits;
    if (index != 1 || n.op == OP_STORE || n.op == OP_INSERT || n.op == OP_CALL) return 0;
    return ir_bits(f, n.in[0]);
}
