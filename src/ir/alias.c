#include "ir/alias.h"

#include "facts/library.h"
#include "facts/signature.h"

static bool is_listed(const char *name, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (name[0] == names[i][0] && strcmp(name, names[i]) == 0) return true;
    return false;
}

static const char *library_name(const Func *f, Ref call) {
    const Signature *signature = ir_call_of(f, call)->signature;
    return signature && signature->prototype ? signature->prototype->name : "";
}

Effect alias_effect(const Func *f, Ref statement) {
    Op op = ir_op(f, statement);
    if (op != OP_CALL) return op == OP_STORE ? EFFECT_WRITES : op == OP_LOAD ? EFFECT_READS : EFFECT_MAY_TRAP;
    const Intrinsic *intrinsic = ir_call_of(f, statement)->intrinsic;
    if (intrinsic && intrinsic->has_effects) return EFFECT_WRITES;
    if (intrinsic)
        return (intrinsic->evaluate || intrinsic->is_generic) && !intrinsic->reads_memory ? EFFECT_NONE
                                                                                          : EFFECT_MAY_TRAP;
    if (ir_call_of(f, statement)->only_reads) return EFFECT_READS;
    const LibraryReader *reader = library_reader(library_name(f, statement));
    return !reader ? EFFECT_WRITES : reader->result == GIVES_CONSTANT ? EFFECT_CONSTANT : EFFECT_READS;
}

/* An address as a constant distance from something. Distinct kinds of object never overlap. */
typedef struct {
    Op kind; /* OP_NONE for a computed base */
    Ref base;
    int64_t offset;
} Location;

static Location locate(const Func *f, Ref address) {
    Node n = ir_node(f, address);
    if (n.op == OP_ADDR) return (Location){OP_ADDR, 0, (int64_t)n.in[0] + ir_offset(f, address)};
    if (n.op == OP_FRAME || n.op == OP_TLS) return (Location){n.op, 0, ir_offset(f, address)};
    int64_t offset;
    Ref base = ir_base(f, address, &offset);
    return (Location){OP_NONE, base, (int32_t)offset};
}

/* Whether x lies in memory that came into being after y's pointer, or the object that it names, existed. */
static bool is_newer(const Func *f, Location x, Location y) {
    static const char *const allocators[] = {"malloc", "calloc", "strdup", "strndup"};
    bool is_argument = ir_op(f, y.base) == OP_PARAM;
    if (x.kind == OP_FRAME) return is_argument && x.offset < 0;
    Ref call = ir_op(f, x.base) == OP_RESULT ? ir_input(f, x.base, 0) : x.base;
    return (is_argument || y.kind) && ir_op(f, call) == OP_CALL &&
           is_listed(library_name(f, call), allocators, COUNT_OF(allocators));
}

bool alias_may_overlap(const Func *f, Access x, Access y) {
    Location first = locate(f, x.address), second = locate(f, y.address);
    if (first.kind == second.kind && first.base == second.base)
        return first.offset < second.offset + y.bytes && second.offset < first.offset + x.bytes;
    return (!first.kind || !second.kind) && !is_newer(f, first, second) && !is_newer(f, second, first);
}

bool alias_may_change(const Func *f, Ref statement, Access access) {
    if (ir_op(f, statement) == OP_STORE) return alias_may_overlap(f, alias_access(f, statement), access);
    return alias_effect(f, statement) == EFFECT_WRITES && !library_keeps_memory(library_name(f, statement));
}
