/* The layouts are those that Microsoft documents in "x64 exception handling", and publishes in the headers ehdata.h and
 * ehdata4_export.h of its run-time. */
#include "load/handler_tables.h"

#include "base/sorted.h"
#include "load/reader.h"

enum { MOST_ROWS = 1 << 16, MOST_SCOPES = 256, FIRST_MAGIC = 0x19930520, LAST_MAGIC = 0x19930522 };

typedef struct {
    Arena *arena;
    const Image *image;
    const UnwindRange *range; /* NULL on x86 */
    HandlerTable table;
    bool bad;
} Parser;

/* A table, with the address of its first byte. */
typedef struct {
    Reader r;
    uint64_t address;
} Rows;

static Rows rows_at(const Parser *p, uint64_t address) {
    return (Rows){image_reader(p->image, address, UINT64_MAX), address};
}

static uint64_t place(const Rows *rows) { return rows->address + rows->r.position; }
static int32_t read_int(Rows *rows) { return (int32_t)reader_number(&rows->r, 4); }

static uint64_t read_address(const Parser *p, Rows *rows) {
    uint64_t value = reader_number(&rows->r, 4);
    return value && p->range ? p->image->base + value : value;
}

static bool is_code(const Parser *p, uint64_t address) {
    const Section *section = image_section(p->image, address);
    return section && section->role == SECTION_CODE;
}

static uint64_t read_routine(Parser *p, Rows *rows) {
    uint64_t address = read_address(p, rows);
    p->bad |= address && !is_code(p, address);
    return address;
}

/* Whether to read one more row. */
static bool goes_on(Parser *p, const Rows *rows, uint32_t done, uint32_t count) {
    p->bad |= rows->r.bad || count > MOST_ROWS || ++p->table.work > 4 * MOST_ROWS;
    return !p->bad && done < count;
}

/* A state's successor is always a lower one, so no chain of handlers goes round. */
static void add_state(Parser *p, Handler handler, int32_t successor) {
    p->bad |= successor >= 0 && (uint32_t)successor >= p->table.handlers.count;
    handler.next = successor < 0 ? 0 : (uint32_t)successor + 1;
    VEC_PUSH(p->arena, &p->table.handlers, handler);
    p->table.state_count++;
}

static void add_span(Parser *p, uint64_t start, int64_t state) {
    p->bad |= state < -1 || state >= p->table.state_count;
    p->bad |= p->table.spans.count && start < VEC_LAST(&p->table.spans).start;
    VEC_PUSH(p->arena, &p->table.spans, (HandlerSpan){start, (uint32_t)(state + 1)});
}

/* The clauses from index `first` on are tried when the exception leaves the state that opens their try block. */
static void attach_catches(Parser *p, uint32_t state, uint32_t first) {
    p->bad |= state >= p->table.state_count;
    if (p->bad || first == p->table.handlers.count) return;
    Handler *handlers = p->table.handlers.at, *before = &handlers[state];
    /* Inner blocks are listed first, and may open with the same state. */
    for (; before->next > p->table.state_count; p->table.work++) before = &handlers[before->next - 1];
    for (uint32_t i = first; i < p->table.handlers.count; i++) handlers[i].next = i + 2;
    VEC_LAST(&p->table.handlers).next = before->next;
    before->next = first + 1;
}

/* A catch funclet shares its parent's table, but unwinds only the states that lie above those of the try block. */
static void keep_states_above(Parser *p, uint32_t try_end) {
    VEC_EACH (handler, &p->table.handlers)
        if (handler->next <= try_end) handler->next = 0;
    VEC_EACH (span, &p->table.spans)
        if (span->handler <= try_end) span->handler = 0;
}

/* Gives whether the function is one of the catch funclets. */
static bool read_catches(Parser *p, Rows rows, uint32_t count) {
    bool is_funclet = false;
    for (uint32_t i = 0; goes_on(p, &rows, i, count); i++) {
        Handler handler = {place(&rows), HANDLER_CATCHES};
        read_int(&rows); /* whether it is const, or a reference */
        handler.type = read_address(p, &rows);
        read_int(&rows); /* where the exception is copied to */
        handler.routine = read_routine(p, &rows);
        uint32_t parent_frame = p->range ? (uint32_t)read_int(&rows) : 0;
        if (p->range && handler.routine == p->range->address) {
            p->table.parent_frame = parent_frame;
            is_funclet = true;
        }
        p->bad |= !handler.routine;
        VEC_PUSH(p->arena, &p->table.handlers, handler);
    }
    return is_funclet;
}

/* That of __CxxFrameHandler3 and before. */
static void read_cpp_table(Parser *p, Rows header) {
    uint32_t state_count = (uint32_t)read_int(&header);
    Rows states = rows_at(p, read_address(p, &header));
    uint32_t try_count = (uint32_t)read_int(&header);
    Rows tries = rows_at(p, read_address(p, &header));
    uint32_t span_count = (uint32_t)read_int(&header), own_try_end = 0;
    Rows spans = rows_at(p, read_address(p, &header));
    for (uint32_t i = 0; goes_on(p, &states, i, state_count); i++) {
        uint64_t row = place(&states);
        int32_t successor = read_int(&states);
        uint64_t routine = read_routine(p, &states);
        add_state(p, (Handler){row, routine ? HANDLER_CLEANS_UP : HANDLER_PASSES, .routine = routine}, successor);
    }
    for (uint32_t i = 0; goes_on(p, &tries, i, try_count); i++) {
        uint32_t low = (uint32_t)read_int(&tries), high = (uint32_t)read_int(&tries), first = p->table.handlers.count;
        read_int(&tries); /* the last state of its catch blocks */
        uint32_t count = (uint32_t)read_int(&tries);
        if (read_catches(p, rows_at(p, read_address(p, &tries)), count)) own_try_end = high + 1;
        attach_catches(p, low, first);
    }
    for (uint32_t i = 0; p->range && goes_on(p, &spans, i, span_count); i++) {
        uint64_t start = read_address(p, &spans);
        add_span(p, start, read_int(&spans));
    }
    keep_states_above(p, MIN(own_try_end, state_count));
}

/* The number of ones at the low end of the first byte says how many bytes follow. */
static uint32_t read_packed(Rows *rows) {
    uint64_t first = reader_number(&rows->r, 1);
    unsigned more = MIN(trailing_zeros(~first), 4);
    uint64_t rest = reader_number(&rows->r, more);
    return (uint32_t)(more == 4 ? rest : (rest << 8 | first) >> (more + 1));
}

static void read_packed_states(Parser *p, Rows rows) {
    static const HandlerKind kinds[] = {HANDLER_PASSES, HANDLER_DESTROYS, HANDLER_DESTROYS_POINTEE, HANDLER_CLEANS_UP};
    for (uint32_t i = 0, count = read_packed(&rows); goes_on(p, &rows, i, count); i++) {
        Handler handler = {place(&rows)};
        uint32_t link = read_packed(&rows);
        handler.kind = kinds[link % 4];
        if (handler.kind != HANDLER_PASSES) handler.routine = read_routine(p, &rows);
        if (handler.routine && handler.kind != HANDLER_CLEANS_UP) handler.offset = (int32_t)read_packed(&rows);
        p->bad |= handler.kind != HANDLER_PASSES && !handler.routine;
        add_state(p, handler, (int32_t)COUNT_UP_TO(&p->table.handlers, row, handler.row - link / 4) - 1);
    }
}

static void read_packed_catches(Parser *p, Rows rows) {
    enum { HAS_QUALIFIERS = 1, HAS_TYPE = 2, HAS_COPY = 4, RESUMES_ANYWHERE = 8, RESUMES_SHIFT = 4 };
    for (uint32_t i = 0, count = read_packed(&rows); goes_on(p, &rows, i, count); i++) {
        Handler handler = {place(&rows), HANDLER_CATCHES};
        uint64_t flags = reader_number(&rows.r, 1);
        if (flags & HAS_QUALIFIERS) read_packed(&rows);
        if (flags & HAS_TYPE) handler.type = read_address(p, &rows);
        if (flags & HAS_COPY) read_packed(&rows);
        handler.routine = read_routine(p, &rows);
        for (unsigned k = 0; k < MIN(flags >> RESUMES_SHIFT & 3, COUNT_OF(handler.resumes)); k++)
            handler.resumes[k] =
                flags & RESUMES_ANYWHERE ? read_address(p, &rows) : p->range->address + read_packed(&rows);
        p->bad |= !handler.routine;
        VEC_PUSH(p->arena, &p->table.handlers, handler);
    }
}

static void read_packed_tries(Parser *p, Rows rows) {
    for (uint32_t i = 0, count = read_packed(&rows); goes_on(p, &rows, i, count); i++) {
        uint32_t low = read_packed(&rows), first = p->table.handlers.count;
        read_packed(&rows); /* the last state of the block, and that of its catch blocks */
        read_packed(&rows);
        read_packed_catches(p, rows_at(p, read_address(p, &rows)));
        attach_catches(p, low, first);
    }
}

static void read_packed_spans(Parser *p, Rows rows, uint64_t start) {
    add_span(p, start, -1);
    for (uint32_t i = 0, count = read_packed(&rows); goes_on(p, &rows, i, count); i++) {
        start += read_packed(&rows);
        add_span(p, start, (int64_t)read_packed(&rows) - 1);
    }
}

/* That of __CxxFrameHandler4. */
static void read_packed_table(Parser *p, Rows header) {
    enum { IS_CATCH = 1, IS_SPLIT = 2, HAS_TOOL_FLAGS = 4, HAS_STATES = 8, HAS_TRIES = 16, RESERVED = 128 };
    uint64_t flags = reader_number(&header.r, 1);
    p->bad |= flags & RESERVED || !(flags & HAS_STATES);
    if (flags & HAS_TOOL_FLAGS) read_packed(&header);
    read_packed_states(p, rows_at(p, read_address(p, &header)));
    if (flags & HAS_TRIES) read_packed_tries(p, rows_at(p, read_address(p, &header)));
    Rows spans = rows_at(p, read_address(p, &header));
    if (flags & IS_CATCH) p->table.parent_frame = read_packed(&header);
    if (!(flags & IS_SPLIT)) read_packed_spans(p, spans, p->range->address);
    for (uint32_t i = 0, parts = flags & IS_SPLIT ? read_packed(&spans) : 0; goes_on(p, &spans, i, parts); i++) {
        uint64_t start = read_routine(p, &spans);
        read_packed_spans(p, rows_at(p, read_address(p, &spans)), start);
    }
}

typedef struct {
    uint64_t start, end;
    uint32_t handler;
} Scope;

/* The handler of the first scope from `index` on that holds the address. */
static uint32_t first_holding(Parser *p, const Scope *scopes, uint32_t index, uint32_t count, uint64_t address) {
    p->table.work += count / 16;
    while (index < count && (address < scopes[index].start || address >= scopes[index].end)) index++;
    return index < count ? scopes[index].handler : 0;
}

static int compare_spans(const void *a, const void *b) {
    return COMPARE(((const HandlerSpan *)a)->start, ((const HandlerSpan *)b)->start);
}

/* A block that lies in several pieces has a row for each. */
static uint32_t add_once(Parser *p, Handler handler) {
    VEC_EACH (known, &p->table.handlers)
        if (known->routine == handler.routine && known->resumes[0] == handler.resumes[0])
            return (uint32_t)(known - p->table.handlers.at) + 1;
    VEC_PUSH(p->arena, &p->table.handlers, handler);
    return p->table.handlers.count;
}

/* That of __C_specific_handler, with inner scopes first. */
static void read_scopes(Parser *p, Rows rows, uint32_t count) {
    enum { ALWAYS_ACCEPTS = 1 };
    Scope *scopes = NEW(p->arena, Scope, count);
    for (uint32_t i = 0; goes_on(p, &rows, i, count); i++) {
        Handler handler = {place(&rows)};
        scopes[i].start = read_routine(p, &rows);
        scopes[i].end = read_address(p, &rows);
        handler.routine = read_address(p, &rows);
        handler.resumes[0] = read_routine(p, &rows);
        handler.kind = handler.resumes[0] ? HANDLER_FILTERS : HANDLER_FINISHES;
        bool is_constant = handler.resumes[0] && handler.routine == p->image->base + ALWAYS_ACCEPTS;
        p->bad |=
            !scopes[i].start || scopes[i].end <= scopes[i].start || (!is_constant && !is_code(p, handler.routine));
        if (is_constant) handler.routine = 0;
        scopes[i].handler = add_once(p, handler);
    }
    for (uint32_t i = 0; !p->bad && i < count; i++) {
        uint32_t outer = first_holding(p, scopes, i + 1, count, scopes[i].start);
        if (outer != scopes[i].handler) p->table.handlers.at[scopes[i].handler - 1].next = outer;
        VEC_PUSH(p->arena, &p->table.spans, (HandlerSpan){scopes[i].start});
        VEC_PUSH(p->arena, &p->table.spans, (HandlerSpan){scopes[i].end});
    }
    VEC_SORT(&p->table.spans, compare_spans);
    VEC_EACH (span, &p->table.spans) span->handler = first_holding(p, scopes, 0, count, span->start);
}

/* That of _except_handler3 or 4, whose outermost rows say `outermost`. It has no count, and ends with its sense. */
static void read_try_levels(Parser *p, Rows rows, int32_t outermost) {
    for (int32_t level = 0; level < MOST_SCOPES; level++, p->table.work++) {
        Handler handler = {place(&rows)};
        int32_t outer = read_int(&rows);
        uint64_t filter = read_address(p, &rows), block = read_address(p, &rows);
        if ((outer != outermost && (outer < 0 || outer >= level)) || !is_code(p, block)) return;
        if (filter && !is_code(p, filter)) return;
        handler.kind = filter ? HANDLER_FILTERS : HANDLER_FINISHES;
        handler.routine = filter ? filter : block;
        handler.resumes[0] = filter ? block : 0;
        add_state(p, handler, outer);
    }
}

static bool take_magic(Rows *rows) {
    enum { TOOL_FLAGS_SHIFT = 29 };
    Rows after = *rows;
    uint64_t magic = reader_number(&after.r, 4) & bits_mask(TOOL_FLAGS_SHIFT);
    if (magic < FIRST_MAGIC || magic > LAST_MAGIC) return false;
    *rows = after;
    return true;
}

static HandlerTable result_of(const Parser *p) { return p->bad ? (HandlerTable){.work = p->table.work} : p->table; }

HandlerTable handler_table_of_range(Arena *a, const Image *image, const UnwindRange *range) {
    Parser p = {a, image, range};
    Rows data = rows_at(&p, range->lsda);
    uint32_t first = (uint32_t)read_int(&data);
    Rows table = rows_at(&p, image->base + first);
    if (first <= MOST_SCOPES)
        read_scopes(&p, data, first);
    else if (take_magic(&table))
        read_cpp_table(&p, table);
    else if (!is_code(&p, table.address) && !image->windows.has_mingw_runtime)
        read_packed_table(&p, table);
    return result_of(&p);
}

HandlerTable handler_table_at(Arena *a, const Image *image, uint64_t address) {
    enum { COOKIE_OFFSETS = 16 };
    Parser p = {a, image};
    Rows table = rows_at(&p, address);
    if (take_magic(&table)) {
        read_cpp_table(&p, table);
        return result_of(&p);
    }
    read_try_levels(&p, table, -1);
    if (!p.table.handlers.count) read_try_levels(&p, rows_at(&p, address + COOKIE_OFFSETS), -2);
    return result_of(&p);
}

uint32_t handler_table_find(const HandlerTable *table, uint64_t address) {
    uint32_t count = COUNT_UP_TO(&table->spans, start, address);
    return count ? table->spans.at[count - 1].handler : 0;
}
