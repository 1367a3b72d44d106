/* The rules of ir/ops.h for one node. */
#include "ir/verify.h"

static bool is_integer_width(unsigned bits) { return bits == 1 || (is_power_of_two(bits) && bits >= 8 && bits <= 64); }
static bool is_float_width(unsigned bits) { return bits == 32 || bits == 64 || bits == 80; }
static bool is_width(unsigned bits) { return is_integer_width(bits) || bits == 80 || bits == 128 || bits == 256; }

static bool takes_128_bits(Op op) {
    return op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_NEG || op == OP_SHL || op == OP_SHR ||
           op == OP_SAR || op_info[op].traits & (MAY_TRAP | COMPARES);
}

static bool computes_in(Op op, unsigned bits) {
    if (op_info[op].traits & FLOATING) return is_float_width(bits);
    return bits == 128 ? takes_128_bits(op) : is_integer_width(bits) && (op != OP_BSWAP || bits > 1);
}

static bool all_have_width(const Func *f, const Ref *operands, uint32_t count, unsigned bits) {
    for (uint32_t i = 0; i < count; i++)
        if (ir_bits(f, operands[i]) != bits) return false;
    return true;
}

static bool lanes_fit(const Func *f, Node n) {
    bool arithmetic = (n.op >= OP_ADD && n.op <= OP_SLE && !(n.op >= OP_AND && n.op <= OP_NOT)) ||
                      (op_info[n.op].traits & FLOATING && n.op != OP_FCONV) || n.op == OP_ITOF;
    bool lane_fits = n.op == OP_ITOF ? is_float_width(n.lane) : computes_in(n.op, n.lane);
    return arithmetic && lane_fits && n.lane >= 8 && n.lane <= 64 && n.bits % n.lane == 0 &&
           all_have_width(f, n.in, op_info[n.op].inputs, n.bits);
}

static bool result_fits(const Func *f, Node n) {
    const Intrinsic *intrinsic = ir_call_of(f, n.in[0])->intrinsic;
    if (!intrinsic || !intrinsic->results) return true;
    return n.in[2] < intrinsic->result_count && intrinsic->results[n.in[2]].bits == n.bits;
}

static bool widths_fit(const Func *f, Node n) {
    unsigned inputs = op_info[n.op].inputs, pointer = 8 * f->word;
    unsigned x = inputs ? ir_bits(f, n.in[0]) : 0, y = inputs > 1 ? ir_bits(f, n.in[1]) : 0;
    switch (n.op) {
    case OP_CONST: return (n.in[0] | (uint64_t)n.in[1] << 32) <= bits_mask(n.bits);
    case OP_UNDEF:
    case OP_PARAM:
    case OP_GUARD: return true;
    case OP_ADDR:
    case OP_FRAME:
    case OP_TLS:
    case OP_REST: return n.bits == pointer;
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_NOT: return all_have_width(f, n.in, inputs, n.bits);
    case OP_SELECT: return x == 1 && all_have_width(f, n.in + 1, 2, n.bits);
    case OP_ZEXT:
    case OP_SEXT: return x < n.bits;
    case OP_TRUNC: return x > n.bits && !n.in[2];
    case OP_EXTRACT: return n.in[2] && (uint64_t)n.in[2] + n.bits <= x;
    case OP_INSERT: return x == n.bits && y < x && (uint64_t)n.in[2] + y <= x;
    case OP_CONCAT: return x == y && x + y == n.bits;
    case OP_SPLAT: return x >= 8 && x < n.bits && n.bits % x == 0;
    case OP_FCONV: return is_float_width(x) && is_float_width(n.bits) && x != n.bits;
    case OP_FTOI: return is_float_width(x) && is_integer_width(n.bits) && n.bits > 1;
    case OP_ITOF: return is_integer_width(x) && is_float_width(n.bits);
    case OP_RESULT: return result_fits(f, n);
    case OP_LOAD: return x == pointer && n.bits > 1;
    case OP_STORE: return x == pointer && y > 1 && !n.bits;
    case OP_ALLOCA: return x == pointer && n.bits == pointer;
    default:
        return computes_in(n.op, x) && all_have_width(f, n.in, inputs, x) &&
               n.bits == (op_info[n.op].traits & COMPARES ? 1 : x);
    }
}

static const char *call_fault(const Func *f, Node n, const Ref *operands) {
    if (n.in[2] >= f->calls.count || !n.in[1]) return "the call has no description or no target";
    const Intrinsic *intrinsic = f->calls.at[n.in[2]].intrinsic;
    if (!intrinsic) return ir_bits(f, operands[0]) == 8 * f->word ? NULL : "the target is not a word";
    if (operands[0]) return "an intrinsic has a target";
    if (!intrinsic->params) return NULL;
    if (intrinsic->param_count != n.in[1] - 1) return "the intrinsic takes another number of arguments";
    for (unsigned i = 0; i < intrinsic->param_count; i++)
        if (ir_bits(f, operands[i + 1]) != intrinsic->params[i].bits) return "an argument has the wrong width";
    return NULL;
}

static const char *phi_fault(const Func *f, Node n, const Ref *operands) {
    if (n.in[2] >= f->blocks.count || n.in[1] != f->blocks.at[n.in[2]].preds.count)
        return "a phi needs one operand for each predecessor";
    return all_have_width(f, operands, n.in[1], n.bits) ? NULL : "the widths do not suit the operation";
}

const char *ir_node_fault(const Func *f, Node n) {
    if (n.op == OP_NONE || n.op >= OP_COUNT) return "there is no such operation";
    if (n.op != OP_STORE && n.op != OP_CALL && !is_width(n.bits)) return "no value has that width";
    bool pooled = op_info[n.op].traits & POOLED;
    if (pooled && (uint64_t)n.in[0] + n.in[1] > f->pool.count) return "the operands lie outside the pool";
    const Ref *operands = pooled ? f->pool.at + n.in[0] : n.in;
    for (uint32_t i = 0; i < (pooled ? n.in[1] : op_info[n.op].inputs); i++) {
        if (n.op == OP_CALL && !i && !operands[i]) continue;
        if (!operands[i] || operands[i] >= f->nodes.count) return "an operand is missing";
        Op source = ir_op(f, operands[i]);
        if (n.op == OP_RESULT && source != OP_CALL) return "only a call has results";
        if (n.op != OP_RESULT && (source == OP_CALL || source == OP_STORE)) return "an operand has no value";
    }
    if (n.lane) return lanes_fit(f, n) ? NULL : "the lanes do not suit the operation";
    if (pooled) return n.op == OP_CALL ? call_fault(f, n, operands) : phi_fault(f, n, operands);
    return widths_fit(f, n) ? NULL : "the widths do not suit the operation";
}
