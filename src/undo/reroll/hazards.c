/* A vector loop loads for later iterations before it stores for earlier ones. That is the same as the scalar loop
 * unless a store lands on what was loaded early. Compilers test for that before the loop; this checks their test. */
#include "undo/reroll/reroll.h"

enum { DEEPEST_CONDITION = 8 };

static bool is_in_stream(const Replay *p, const Linear *address, const Stream *stream) {
    Linear offset = *address;
    Count count;
    linear_add(&offset, &stream->start, -1);
    return stream->stride && stream->start.count && ranges_read(&p->ranges, &offset, &count);
}

/* Addresses within one object do not wrap. */
static int compare_addresses(Replay *p, Op op, const Linear *x, const Linear *y) {
    bool is_address = is_in_stream(p, x, &p->stored);
    for (unsigned i = 0; i < p->template.stream_count; i++) is_address |= is_in_stream(p, x, &p->loaded[i]);
    Linear difference = *x;
    Count count;
    linear_add(&difference, y, -1);
    return is_address && ranges_read(&p->ranges, &difference, &count) ? ranges_compare(&p->ranges, op, count) : -1;
}

int hazards_compare(Replay *p, Node comparison) {
    Func *f = p->terms.f;
    if (ir_bits(f, comparison.in[0]) != 8 * f->word) return -1;
    Linear x = linear_of(f, comparison.in[0]), y = linear_of(f, comparison.in[1]);
    return compare_addresses(p, comparison.op, &x, &y);
}

/* That a sum is zero, in which `solved` counts once. */
typedef struct {
    Linear zero;
    LinearTerm solved;
} Overlap;

static Linear given(Replay *p, const Overlap *overlap, Ref r) {
    Linear sum = linear_of(p->terms.f, r);
    for (unsigned i = 0; i < sum.count; i++)
        if (sum.terms[i].node == overlap->solved.node) {
            linear_add(&sum, &overlap->zero,
                       (int64_t)(-(uint64_t)sum.terms[i].scale * (uint64_t)overlap->solved.scale));
            break;
        }
    return sum;
}

/* 0, 1, or -1 if it is not known. */
static int truth_given(Replay *p, const Overlap *overlap, Ref condition, unsigned depth) {
    Func *f = p->terms.f;
    Node n = ir_node(f, condition);
    if (depth && (n.op == OP_NOT || n.op == OP_AND || n.op == OP_OR)) {
        int x = truth_given(p, overlap, n.in[0], depth - 1);
        if (n.op == OP_NOT) return x < 0 ? x : !x;
        int y = truth_given(p, overlap, n.in[1], depth - 1), deciding = n.op == OP_OR;
        return x == deciding || y == deciding ? deciding : x == y ? x : -1;
    }
    if (n.op < OP_EQ || n.op > OP_SLE || ir_bits(f, n.in[0]) != 8 * f->word) return -1;
    Linear x = given(p, overlap, n.in[0]), y = given(p, overlap, n.in[1]);
    if (x.is_lost || y.is_lost) return -1;
    int outcome = n.op <= OP_ULE ? compare_addresses(p, n.op, &x, &y) : -1;
    if (outcome >= 0) return outcome;
    n.in[0] = linear_build(f, &x);
    n.in[1] = linear_build(f, &y);
    Ref folded = ranges_fold(&p->ranges, n);
    return ir_is_const(f, folded) ? (int)ir_value(f, folded) : -1;
}

static bool is_ruled_out(Replay *p, const Overlap *overlap) {

    for (unsigned i = 0; i < p->fork_count; i++)
        if (!truth_given(p, overlap, p->forks[i], DEEPEST_CONDITION)) return true;
    return false;
}

/* How far an address is above the lowest byte that a stream reaches, or above the byte after its highest. */
static bool height_above(Replay *p, Ref address, const Stream *stream, bool is_end, Count *height) {
    Linear offset = linear_of(p->terms.f, address);
    linear_add(&offset, &stream->start, -1);
    if (!ranges_read(&p->ranges, &offset, height)) return false;
    if (is_end == (stream->stride > 0))
        *height = count_plus(*height, count_plus(p->count, count_of(1), -1), -stream->stride);
    height->constant -= is_end ? stream->bytes : 0;
    return true;
}

/* Whether `x <= y` says that one stream ends before the other starts. */
static bool ends_before(Replay *p, Node comparison, const Stream *lower, const Stream *upper) {
    Count end, start;
    return height_above(p, comparison.in[0], lower, true, &end) &&
           height_above(p, comparison.in[1], upper, false, &start) &&
           ranges_compare(&p->ranges, OP_SLT, count_plus(end, count_of(comparison.op == OP_ULT), 1)) == 0 &&
           ranges_compare(&p->ranges, OP_SLE, start) == 1;
}

static bool says_apart(Replay *p, Ref condition, const Stream *loaded, unsigned depth) {
    Func *f = p->terms.f;
    Node n = ir_node(f, condition);
    Node inner = n.op == OP_NOT ? ir_node(f, n.in[0]) : (Node){0};
    if (inner.op == OP_AND || inner.op == OP_OR)
        n = (Node){inner.op == OP_AND ? OP_OR : OP_AND,
                   .in = {ir_unary(f, OP_NOT, inner.in[0]), ir_unary(f, OP_NOT, inner.in[1])}};
    if (depth && n.op == OP_AND)
        return says_apart(p, n.in[0], loaded, depth - 1) || says_apart(p, n.in[1], loaded, depth - 1);
    if (depth && n.op == OP_OR)
        return says_apart(p, n.in[0], loaded, depth - 1) && says_apart(p, n.in[1], loaded, depth - 1);
    if ((n.op != OP_ULT && n.op != OP_ULE) || ir_bits(f, n.in[0]) != 8 * f->word) return false;
    return ends_before(p, n, loaded, &p->stored) || ends_before(p, n, &p->stored, loaded);
}

/* The real node that an address is a constant distance from, or 0. */
static Ref real_base(Replay *p, const Linear *start) {
    if (start->count != 1 || start->terms[0].scale != 1) return 0;
    Node n = ir_node(p->terms.f, start->terms[0].node);
    return n.op == OP_GUARD ? n.in[0] : n.op == OP_ADDR || n.op == OP_FRAME ? ir_intern(p->e->f, n) : 0;
}

static bool stream_is_safe(Replay *p, const Stream *loaded) {
    const Stream *stored = &p->stored;
    const Func *f = p->e->f;
    Ref x = real_base(p, &loaded->start), y = real_base(p, &stored->start);
    Overlap overlap = {loaded->start};
    linear_add(&overlap.zero, &stored->start, -1);
    if (ir_op(f, x) == OP_ADDR && ir_op(f, y) == OP_ADDR)
        overlap.zero = (Linear){overlap.zero.bits,
                                .constant = overlap.zero.constant + (int64_t)(ir_anchor(f, x) - ir_anchor(f, y))};
    else if (x && y && !alias_may_overlap(f, (Access){x, INT32_MAX}, (Access){y, INT32_MAX}))
        return true;
    int64_t distance = overlap.zero.constant;
    bool is_known = linear_is_constant(&overlap.zero), is_fixed = !p->region->order;
    if (is_known && is_fixed && stored->stride > 0 && loaded->stride > 0 &&
        (distance >= p->template.count * stored->stride || distance <= -p->template.count * loaded->stride))
        return true;
    for (unsigned i = 0; i < p->fork_count; i++)
        if (says_apart(p, p->forks[i], loaded, DEEPEST_CONDITION)) return true;
    if (loaded->stride != stored->stride || overlap.zero.is_lost) return false;
    /* Iteration k loads what iteration k - j stores, for some j from 1 to the lead. */
    int64_t nearest = -stored->stride, furthest = -p->lead * stored->stride;
    int64_t lowest = MIN(nearest, furthest) - loaded->bytes + 1, highest = MAX(nearest, furthest) + stored->bytes - 1;
    if (is_known) return distance < lowest || distance > highest;
    for (unsigned i = 0; i < overlap.zero.count; i++)
        if (overlap.zero.terms[i].scale == 1) overlap.solved = overlap.zero.terms[i];
    /* As in C, elements of one type overlap wholly or not at all. */
    int64_t alignment = MIN(loaded->bytes, stored->bytes);
    for (int64_t harmful = align_up(lowest, alignment); harmful <= highest; harmful += alignment) {
        overlap.zero.constant = (int64_t)((uint64_t)distance - (uint64_t)harmful);
        if (!overlap.solved.node || !is_ruled_out(p, &overlap)) return false;
    }
    return true;
}

bool hazards_are_excluded(Replay *p) {
    for (unsigned i = 0; p->lead > 0 && i < p->template.stream_count; i++)
        if (!stream_is_safe(p, &p->loaded[i])) return false;
    return true;
}
