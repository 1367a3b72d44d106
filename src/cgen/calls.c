/* calls.c: the C types of signatures, and calls of functions and intrinsics. */
#include "cgen/generator.h"
#include "facts/formats.h"
#include "facts/library.h"
#include "types/constants.h"

const CType call_va_list = {CTYPE_STRUCT, 24, "__builtin_va_list"};

const CType *call_slot_type(Maker *m, const Slot *slot) {
    if (slot->type) return slot->type;
    if (slot->kind == SLOT_INTEGER) return type_integer(m, slot->bits, true);
    if (slot->kind == SLOT_FLOAT) return ctype_float(slot->bits, m->word);

    return helper_vector(m, slot->bits, type_integer(m, MIN(slot->bits / 2, 64), true));
}

static const CType *results_struct(Maker *m, CMember *members, uint32_t count) {
    uint32_t size = 0;
    for (uint32_t i = 0; i < count; i++) {
        members[i].name = count == 2 ? i ? "second" : "first" : arena_format(m->arena, "r%u", i);
        members[i].offset = size;
        size += members[i].type->size;
    }
    return helper_struct(m, NULL, members, count, size);
}

/* The size of the struct that a library function returns through its first argument, which it then pops; or 0. */
static uint32_t popped_struct_size(const Signature *signature) {
    return signature->pops && signature->prototype && signature->param_count ? signature->prototype->uses[0].bytes : 0;
}

static const CType *result_type(Maker *m, const Signature *signature) {
    uint32_t size = popped_struct_size(signature);
    if (size) {
        CMember bytes = {"bytes", ctype_array(m->arena, type_integer(m, 8, true), size)};
        return helper_struct(m, arena_format(m->arena, "returned_%u", size), &bytes, 1, size);
    }
    if (signature->result_count < 2)
        return signature->result_count ? call_slot_type(m, signature->results) : ctype_void();
    CMember *members = NEW(m->arena, CMember, signature->result_count);
    for (uint32_t i = 0; i < signature->result_count; i++) members[i].type = call_slot_type(m, &signature->results[i]);
    return results_struct(m, members, signature->result_count);
}

static uint32_t declared_count(const Signature *signature) {
    return signature->variadic ? signature->named_count : signature->param_count;
}

static const CType *part_type(Maker *m, const Slot *slot) {
    if (slot->kind == SLOT_FLOAT) return ctype_float(64, m->word);
    return slot->type && type_is_pointer(slot->type) ? type_pointer(m, ctype_void()) : type_integer(m, 64, true);
}

/* Of the parameter that starts at a slot. A struct on the stack is named after its runs of words, as in value_2f64_ptr.
 */
static const CType *parameter_type(Maker *m, const Slot *first) {
    if (!first->parts) return call_slot_type(m, first);
    CMember *members = NEW(m->arena, CMember, first->parts);
    for (uint32_t i = 0; i < first->parts; i++)
        members[i] = (CMember){arena_format(m->arena, "field_%x", 8 * i), part_type(m, first + i), 8 * i};
    if (first->reg != ON_STACK) return results_struct(m, members, first->parts);
    const char *tag = "value";
    for (uint32_t i = 0, run; i < first->parts; i += run) {
        CTypeKind kind = members[i].type->kind;
        for (run = 1; i + run < first->parts && members[i + run].type->kind == kind;) run++;
        tag = arena_format(m->arena, "%s_%.0u%s", tag, run > 1 ? run : 0,
                           kind == CTYPE_FLOAT     ? "f64"
                           : kind == CTYPE_POINTER ? "ptr"
                                                   : "i64");
    }
    return helper_struct(m, tag, members, first->parts, 8 * first->parts);
}

static const CType *function_type(Maker *m, const Signature *signature) {
    uint32_t count = 0;
    CMember *params = NEW(m->arena, CMember, declared_count(signature));
    for (uint32_t i = popped_struct_size(signature) != 0; i < declared_count(signature);
         i += MAX(signature->params[i].parts, 1))
        params[count++].type = parameter_type(m, &signature->params[i]);
    CType *type = NEW(m->arena, CType, 1);
    *type = (CType){
        CTYPE_FUNCTION, .variadic = signature->variadic,    .target = result_type(m, signature), .members = params,
        .count = count, .convention = signature->convention};
    return type;
}

const CType *cgen_function_type(Arena *a, const Signature *signature, unsigned word, NeedVec *needs) {
    return function_type(&(Maker){a, word, needs}, signature);
}

const CType *call_function_type(Generator *g, const Signature *signature) {
    uint32_t index = map_get(&g->function_type_index, (uintptr_t)signature);
    if (index) return g->function_types.at[index - 1];
    VEC_PUSH(g->arena, &g->function_types, function_type(&g->make, signature));
    map_put(g->arena, &g->function_type_index, (uintptr_t)signature, g->function_types.count);
    return VEC_LAST(&g->function_types);
}

static Ref operand_of(const Func *f, Ref call, uint32_t index) { return f->pool.at[ir_input(f, call, 0) + index]; }

const FunctionFacts *call_callee(Generator *g, Ref call) {
    Ref target = operand_of(g->f, call, 0);
    if (ir_op(g->f, target) != OP_ADDR) return NULL;
    const FunctionFacts *callee = facts_function(g->facts, ir_address(g->f, target));
    return callee && callee->signature ? callee : NULL;
}

static bool travels_alike(const Generator *g, const Slot *x, const Slot *y) {
    if (x->kind != y->kind || x->parts != y->parts) return false;
    return x->bits == y->bits || (x->kind == SLOT_INTEGER && x->bits <= g->word_bits && y->bits <= g->word_bits);
}

static bool fits_declaration(const Generator *g, const Signature *call, const Signature *declared) {
    if (call == declared) return true;
    uint32_t count = declared_count(declared);
    if (declared->variadic ? call->param_count < count : call->param_count != count) return false;
    for (uint32_t i = 0; i < count; i++)
        if (!travels_alike(g, &call->params[i], &declared->params[i])) return false;
    if (call->result_count && call->result_count != declared->result_count) return false;
    for (uint32_t i = 0; i < call->result_count; i++)
        if (call->results[i].kind != declared->results[i].kind || call->results[i].bits != declared->results[i].bits)
            return false;
    return true;
}

/* The callee's own signature if the call can use its declaration, and otherwise the call's. */
static const Signature *signature_used(Generator *g, Ref call) {
    const Signature *own = ir_call_of(g->f, call)->signature;
    const FunctionFacts *callee = call_callee(g, call);
    return callee && fits_declaration(g, own, callee->signature) ? callee->signature : own;
}

static const CType *operand_type(Maker *m, const IntrinsicOperand *operand) {
    const char *name = operand->type;
    if (name[0] == 'u' && strchr(name, '*')) { /* an atomic builtin takes its width from the pointer */
        unsigned bits = (unsigned)strtoul(strpbrk(name, "1368*"), NULL, 10);
        if (bits) return type_pointer(m, type_integer(m, bits, false));
    }
    if (strchr(name, '*')) return type_pointer(m, ctype_void());
    if (strncmp(name, "__m", 3) == 0) {
        char last = name[strlen(name) - 1];
        return helper_vector(m, operand->bits,
                             last == 'i' ? type_integer(m, 64, true) : ctype_float(last == 'd' ? 64 : 32, m->word));
    }
    if (strstr(name, "float") || strstr(name, "double")) return ctype_float(operand->bits, m->word);
    if (operand->bits == 1) helper_need(m, NEED_HEADER, "stdbool.h");
    return type_integer(m, operand->bits, name[0] != 'u' && strcmp(name, "size_t") != 0);
}

const CType *call_parameter_type(Generator *g, Ref call, uint32_t index) {
    const Call *c = ir_call_of(g->f, call);
    if (c->intrinsic == &idiom_va_start) return type_pointer(&g->make, &call_va_list);
    if (c->intrinsic) return operand_type(&g->make, &c->intrinsic->params[index]);
    const Signature *signature = signature_used(g, call);
    const Slot *slot = index < declared_count(signature) ? &signature->params[index] : &c->signature->params[index];
    return slot->type || slot->kind != SLOT_INTEGER ? call_slot_type(&g->make, slot) : NULL;
}

const CType *call_result_type(Generator *g, Ref call) {
    const Intrinsic *intrinsic = ir_call_of(g->f, call)->intrinsic;
    if (!intrinsic) {
        const Signature *signature = signature_used(g, call);
        return popped_struct_size(signature) ? type_pointer(&g->make, ctype_void())
                                             : call_function_type(g, signature)->target;
    }
    if (intrinsic->result_count < 2)
        return intrinsic->result_count ? operand_type(&g->make, intrinsic->results) : ctype_void();
    CMember *members = NEW(g->arena, CMember, intrinsic->result_count);
    for (uint32_t i = 0; i < intrinsic->result_count; i++)
        members[i].type = operand_type(&g->make, &intrinsic->results[i]);
    return results_struct(&g->make, members, intrinsic->result_count);
}

bool call_is_declared_final(Generator *g, Ref call) {
    const Intrinsic *intrinsic = ir_call_of(g->f, call)->intrinsic;
    if (intrinsic)
        return intrinsic->no_return && !intrinsic->assembly &&
               (!intrinsic->definition || strstr(intrinsic->definition, "noreturn"));
    const FunctionFacts *callee = call_callee(g, call);
    return callee && callee->signature->no_return && signature_used(g, call) == callee->signature;
}

/* C can pop a struct's address only if it knows the struct's size. Among our own functions it does not matter, since
 * neither side then pops it. */
void call_warn_of_pops(Generator *g) {
    Func *f = g->f;
    if (f->signature->pops && g->function->visible)
        VEC_PUSH(g->arena, &f->warnings,
                 (Warning){WARN_UNCERTAIN, f->blocks.at[0].origin,
                           "callers outside this file expect it to pop arguments, which this C does not",
                           REMEDY_PRIVATE});
    VEC_EACH (block, &f->blocks)
        VEC_EACH (step, &block->statements) {
            const FunctionFacts *callee = ir_op(f, step->node) == OP_CALL ? call_callee(g, step->node) : NULL;
            if (callee && !callee->shape && ir_call_of(f, step->node)->signature->pops &&
                !popped_struct_size(callee->signature))
                VEC_PUSH(g->arena, &f->warnings,
                         (Warning){WARN_UNCERTAIN, step->origin,
                                   "the callee pops arguments, which its declaration does not say"});
        }
}

static void need_intrinsic(Maker *m, const Intrinsic *intrinsic) {
    if (intrinsic->feature) helper_need(m, NEED_FEATURE, intrinsic->feature);
    if (intrinsic->header) helper_need(m, NEED_HEADER, intrinsic->header);
    if (intrinsic->definition) helper_need(m, NEED_HEADER, "stddef.h");
    if (!intrinsic->definition) return;
    helper_need(m, NEED_DEFINITION,
                intrinsic->feature ? arena_format(m->arena, "__attribute__((target(\"%s\"))) %s", intrinsic->feature,
                                                  intrinsic->definition)
                                   : intrinsic->definition);
}

static CExpr *intrinsic_argument(Generator *g, Ref call, uint32_t index) {
    const Intrinsic *intrinsic = ir_call_of(g->f, call)->intrinsic;
    Ref argument = operand_of(g->f, call, index + 1);
    if (intrinsic->params[index].immediate) return make_unsigned(&g->make, ir_value(g->f, argument));
    const CType *type = operand_type(&g->make, &intrinsic->params[index]);
    if (intrinsic->params[index].literal) return make_text(&g->make, intrinsic->params[index].literal, type);
    bool is_generic = type->kind == CTYPE_POINTER &&
                      (!intrinsic->name || !strncmp(intrinsic->name, "_mm", 3) || type->target->kind != CTYPE_VOID);
    return intrinsic->assembly || is_generic || intrinsic->is_generic ? value_typed(g, argument, type)
                                                                      : value_for(g, argument, type);
}

CStmt *call_assembly(Generator *g, Ref call) {
    Maker *m = &g->make;
    const Intrinsic *intrinsic = ir_call_of(g->f, call)->intrinsic;
    need_intrinsic(m, intrinsic);
    CStmt *statement = make_statement(m, STMT_ASSEMBLY, NULL, g->steps.at[g->step].origin);
    CAssembly *assembly = statement->assembly = NEW(g->arena, CAssembly, 1);
    statement->text = intrinsic->assembly;
    assembly->clobbers = intrinsic->clobbers;
    const CType *type = call_result_type(g, call);
    CVariable *results = g->values[call].uses ? web_of(g, call)->variable : NULL;
    if (intrinsic->result_count && (!results || !type_same(results->type, type))) results = locals_add(g, type, NULL);
    for (uint32_t i = 0; i < intrinsic->result_count; i++) {
        CExpr *place = make_variable(m, results);
        if (intrinsic->result_count > 1) place = make_member(m, place, &type->members[i]);
        VEC_PUSH(g->arena, &assembly->outputs,
                 (CAsmOperand){arena_format(g->arena, "=%s", intrinsic->results[i].constraint), place});
    }
    for (uint32_t i = 0; i < intrinsic->param_count; i++)
        VEC_PUSH(g->arena, &assembly->inputs,
                 (CAsmOperand){intrinsic->params[i].constraint, intrinsic_argument(g, call, i)});
    return statement;
}

/* No declaration converts it, so its own type must take as much room as its slot. */
static CExpr *unnamed_argument(Generator *g, Ref argument, const Slot *slot) {
    Maker *m = &g->make;
    const CType *type = call_slot_type(m, slot);
    if (slot->kind == SLOT_FLOAT && slot->bits == 32)
        return convert_to(m, convert_widened(m, value_typed(g, argument, type_integer(m, 32, false)), 64), 64,
                          ctype_float(64, m->word));
    if (slot->kind != SLOT_INTEGER) return value_typed(g, argument, type);
    CExpr *e = value_any(g, argument, type);
    if (type_is_pointer(e->type) && e->type->size * 8 == slot->bits) return e;
    if (type_is_pointer(type) && e->kind == EXPR_INTEGER) return convert_for(m, e, slot->bits, type);
    if (ir_bits(g->f, argument) > slot->bits) {
        e = convert_for(m, e, ir_bits(g->f, argument), type);
        return e->type->size > type->size ? make_cast(m, type, e) : e;
    }
    e = convert_widened(m, convert_to_integer(m, e, slot->bits), slot->bits);
    return e->type->size > MAX(slot->bits / 8U, m->word) ? make_cast(m, type, e) : e;
}

/* The literal that r is, or is the translation of; or NULL. */
static const char *literal_of(Generator *g, Ref r) {
    const Func *f = g->f;
    uint32_t original = ir_op(f, r) == OP_CALL ? library_translated_argument(ir_call_of(f, r)->signature) : 0;
    if (original) r = operand_of(f, r, original);
    if (ir_op(f, r) != OP_ADDR) return NULL;
    const Datum *datum = memory_datum(g, r);
    uint64_t offset = ir_address(f, r) - datum->address;
    bool is_text = datum->kind == DATUM_STRING && datum->type->target->size == 1 && offset < datum->size;
    return is_text ? (const char *)datum->bytes + offset : NULL;
}

/* What the unnamed arguments of a call are, if the last named one is a printf format; or none. */
static CTypeVec formatted_types(Generator *g, Ref call, uint32_t named) {
    uint32_t count = ir_call_of(g->f, call)->signature->param_count;
    const char *format =
        g->f->word == 8 && named && count > named ? literal_of(g, operand_of(g->f, call, named)) : NULL;
    CTypeVec types = {0};
    bool is_read = format && format_arguments(g->arena, FORMAT_PRINTF, format, g->facts->facts->platform, 8, &types);
    VEC_EACH (type, &types) is_read &= type_is_scalar(*type);
    return is_read && types.count <= count - named ? types : (CTypeVec){0};
}

/* An int leaves the upper half of its register clear, and a format that asks for an int does not look there. */
static Slot as_formatted(const Generator *g, Slot slot, Ref argument, const CType *type) {
    bool is_int = type->kind == CTYPE_INTEGER && type->size == 4 && slot.kind == SLOT_INTEGER && slot.bits == 64;
    if (is_int && !(~g->f->known[argument].zeros >> 32)) slot.bits = 32, slot.type = type;
    return slot;
}

static bool is_carried_by(const Generator *g, const CType *type, const Slot *slot) {
    if (slot->kind != SLOT_INTEGER) return type->kind == CTYPE_FLOAT && type_bits(type) == slot->bits;
    return type->kind != CTYPE_BOOL && type_is_scalar(type) && type_bits(type) >= slot->bits &&
           type_bits(type) <= MAX(slot->bits, g->word_bits);
}

/* Whether a call through a pointer of that type passes and gives all that the call's signature does. */
static bool fits_pointer(const Generator *g, const Signature *call, const CType *pointer) {
    const CType *type = type_is_pointer(pointer) ? pointer->target : pointer, *result = type->target;
    if (type->kind != CTYPE_FUNCTION || call->result_count > 1 || type->convention != call->convention) return false;
    if (call->pops && !call->convention) return false;
    if (call->result_count ? !is_carried_by(g, result, call->results)
                           : result->kind != CTYPE_VOID && !type_is_scalar(result))
        return false;
    if (type->variadic ? call->param_count < type->count : call->param_count != type->count || call->variadic)
        return false;
    for (uint32_t i = 0; i < call->param_count; i++)
        if (call->params[i].parts) return false;
    for (uint32_t i = 0; i < call->param_count; i++)
        if (i < type->count ? !is_carried_by(g, type->members[i].type, &call->params[i])
                            : call->params[i].kind != SLOT_INTEGER && call->params[i].bits != 64)
            return false;
    return true;
}

static CExpr *struct_argument(Generator *g, Ref call, uint32_t first, const CType *type) {
    CExpr *all = make_node(&g->make, (CExpr){EXPR_COMPOUND, .type = type});
    for (uint32_t i = 0; i < type->count; i++)
        VEC_PUSH(g->arena, &all->arguments, value_for(g, operand_of(g->f, call, first + i + 1), type->members[i].type));
    return all;
}

static CExpr *function_call(Generator *g, Ref call) {
    Maker *m = &g->make;
    const Signature *own = ir_call_of(g->f, call)->signature, *signature = signature_used(g, call);
    const FunctionFacts *callee = call_callee(g, call);
    const CType *type = call_function_type(g, signature), *pointer = type_pointer(m, type);
    CExpr *e = make_node(m, (CExpr){EXPR_CALL, .type = type->target});
    if (callee) {
        e->a = make_cast(m, pointer,
                         locals_global(g, callee->name, type_pointer(m, call_function_type(g, callee->signature))));
    } else {
        e->a = value_any(g, operand_of(g->f, call, 0), pointer);
        if (!fits_pointer(g, own, e->a->type)) e->a = convert_to(m, e->a, g->word_bits, pointer);
        type = e->a->type->target;
        e->type = type->target;
    }
    uint32_t first = popped_struct_size(signature) != 0;
    CTypeVec formatted = first ? (CTypeVec){0} : formatted_types(g, call, type->count);
    for (uint32_t i = first; i < own->param_count; i += MAX(own->params[i].parts, 1)) {
        Ref argument = operand_of(g->f, call, i + 1);
        const CType *declared = e->arguments.count < type->count ? type->members[e->arguments.count].type : NULL;
        Slot slot = own->params[i];
        if (slot.parts) {
            VEC_PUSH(g->arena, &e->arguments,
                     struct_argument(g, call, i, declared ? declared : parameter_type(m, &own->params[i])));
            continue;
        }
        if (!declared && i - type->count < formatted.count)
            slot = as_formatted(g, slot, argument, formatted.at[i - type->count]);
        const CType *set =
            g->facts->facts->platform == PLATFORM_WINDOWS ? NULL : constants_of_parameter(signature->prototype, i);
        if (!declared && set && type_is_mode(set)) slot = as_formatted(g, slot, argument, type_integer(m, 32, true));
        VEC_PUSH(g->arena, &e->arguments,
                 declared ? value_for(g, argument, declared) : unnamed_argument(g, argument, &slot));
        if (!set) set = declared ? declared : slot.type;
        helper_name_constant(m, set, VEC_LAST(&e->arguments), true);
    }
    if (callee && callee->macros) return macros_for_call(g, callee, e);
    return first ? helper_store_result(m, value_for(g, operand_of(g->f, call, 1), type_pointer(m, ctype_void())), e)
                 : e;
}

CExpr *call_va_start(Generator *g, CExpr *list) {
    CVariable *last = g->body.variables.at[g->f->signature->named_count - 1];
    return make_call(&g->make, "__builtin_va_start", ctype_void(), list, make_variable(&g->make, last));
}

CExpr *call_expression(Generator *g, Ref call) {
    const Intrinsic *intrinsic = ir_call_of(g->f, call)->intrinsic;
    if (!intrinsic) return function_call(g, call);
    if (intrinsic == &idiom_va_start)
        return call_va_start(g, memory_place(g, operand_of(g->f, call, 1), &call_va_list, true));
    need_intrinsic(&g->make, intrinsic);
    CExpr *e = make_node(&g->make, (CExpr){EXPR_CALL, .type = call_result_type(g, call)});
    e->a = locals_global(g, intrinsic->name, ctype_void());
    e->is_pure = intrinsic->is_generic;
    for (uint32_t i = 0; i < intrinsic->param_count; i++)
        VEC_PUSH(g->arena, &e->arguments, intrinsic_argument(g, call, i));
    return e;
}
