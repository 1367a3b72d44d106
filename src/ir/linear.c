#include "ir/linear.h"

#include "ir/fold.h"

enum { DEEPEST = 6 };

static int64_t plus_product(const Linear *sum, int64_t x, int64_t y, int64_t z) {
    return sign_extend((uint64_t)x + (uint64_t)y * (uint64_t)z, sum->bits);
}

void linear_add_term(Linear *sum, Ref r, int64_t scale) {
    unsigned i = 0;
    while (i < sum->count && sum->terms[i].node != r) i++;
    sum->is_lost |= i == LINEAR_TERMS;
    if (i == LINEAR_TERMS) return;
    if (i == sum->count) sum->terms[sum->count++] = (LinearTerm){r, 0};
    sum->terms[i].scale = plus_product(sum, sum->terms[i].scale, scale, 1);
    if (!sum->terms[i].scale) memmove(sum->terms + i, sum->terms + i + 1, (--sum->count - i) * sizeof sum->terms[0]);
}

static void add_node(Func *f, Linear *sum, Ref r, int64_t scale, unsigned depth) {
    Node n = ir_node(f, r);
    if (n.op == OP_CONST) {
        sum->constant = plus_product(sum, sum->constant, scale, ir_signed(f, r));
    } else if (n.op == OP_ADDR || n.op == OP_FRAME || n.op == OP_TLS) {
        sum->constant = plus_product(sum, sum->constant, scale, ir_offset(f, r));
        n.in[n.op == OP_ADDR] = 0;
        linear_add_term(sum, ir_intern(f, n), scale);
    } else if (depth && !n.lane && (n.op == OP_ADD || n.op == OP_SUB)) {
        add_node(f, sum, n.in[0], scale, depth - 1);
        add_node(f, sum, n.in[1], plus_product(sum, 0, scale, n.op == OP_ADD ? 1 : -1), depth - 1);
    } else if (depth && n.op == OP_NOT) {
        sum->constant = plus_product(sum, sum->constant, scale, -1);
        add_node(f, sum, n.in[0], plus_product(sum, 0, scale, -1), depth - 1);
    } else if (depth && fold_is_scaled(f, r)) {
        add_node(f, sum, n.in[0], plus_product(sum, 0, scale, (int64_t)fold_factor(f, r)), depth - 1);
    } else {
        linear_add_term(sum, r, scale);
    }
}

void linear_add_node(Func *f, Linear *sum, Ref r, int64_t scale) { add_node(f, sum, r, scale, DEEPEST); }

Linear linear_of(Func *f, Ref r) {
    Linear sum = {ir_bits(f, r)};
    linear_add_node(f, &sum, r, 1);
    return sum;
}

void linear_add(Linear *sum, const Linear *addend, int64_t scale) {
    sum->is_lost |= addend->is_lost;
    sum->constant = plus_product(sum, sum->constant, scale, addend->constant);
    for (unsigned i = 0; i < addend->count; i++)
        linear_add_term(sum, addend->terms[i].node, plus_product(sum, 0, scale, addend->terms[i].scale));
}

Linear linear_difference(Func *f, Ref x, Ref y) {
    Linear sum = linear_of(f, x);
    linear_add_node(f, &sum, y, -1);
    return sum;
}

static bool divides(int64_t divisor, int64_t n) { return n != INT64_MIN && n % divisor == 0; }

bool linear_divide(Linear *sum, int64_t divisor) {
    if (sum->is_lost || !divisor || !divides(divisor, sum->constant)) return false;
    for (unsigned i = 0; i < sum->count; i++)
        if (!divides(divisor, sum->terms[i].scale)) return false;
    sum->constant /= divisor;
    for (unsigned i = 0; i < sum->count; i++) sum->terms[i].scale /= divisor;
    return true;
}

Ref linear_build(Func *f, const Linear *sum) {
    REQUIRE(!sum->is_lost);
    Ref total = ir_const(f, sum->bits, 0);
    for (unsigned negative = 0; negative < 2; negative++)
        for (unsigned i = 0; i < sum->count; i++) {
            uint64_t scale = (uint64_t)sum->terms[i].scale;
            if ((sum->terms[i].scale < 0) != negative) continue;
            Ref term = ir_with(f, OP_MUL, sum->terms[i].node, negative ? -scale : scale);
            total = ir_binary(f, negative ? OP_SUB : OP_ADD, total, term);
        }
    return ir_with(f, OP_ADD, total, (uint64_t)sum->constant);
}
