#include "verify/explain.h"

#include "facts/library.h"

enum { MOST_GIVEN = 256 };

typedef struct {
    Text out;
    const Places *places;
    const Subject *subject;
    const Trace *trace;
} Writer;

static void add_value(Writer *w, uint64_t value, unsigned bytes) {
    int64_t number = sign_extend(value, 8 * bytes);
    if (bytes == 4 && number < 0 && number > INT16_MIN)
        text_format(&w->out, "%d", (int)number);
    else
        places_describe(w->places, &w->out, value);
}

static void add_memory(Writer *w, uint64_t address, unsigned bytes) {
    text_format(&w->out, "%u byte%s at ", bytes, bytes == 1 ? "" : "s");
    if (places_in_stack(w->places, ORIGINAL, address))
        text_format(&w->out, "frame%+lld", (long long)(address - places_stack(w->places, ORIGINAL) - FRAME_AT));
    else
        places_describe(w->places, &w->out, address);
}

static void add_callee(Writer *w, const Event *event) {
    if (event->intrinsic)
        text_add(&w->out, event->intrinsic->name);
    else
        places_describe(w->places, &w->out, event->seen.at[0].bits);
}

static void add_call(Writer *w, uint32_t number) {
    text_format(&w->out, "call %u", number);
    /* The trace may have been cut short. */
    if (number > w->trace->events.count) return;
    text_add(&w->out, " (");
    add_callee(w, &w->trace->events.at[number - 1]);
    text_char(&w->out, ')');
}

static void add_slot(Writer *w, const char *noun, uint64_t where, bool is_numbered) {
    if (where % SLOT_SPACING) text_format(&w->out, "from byte %u, ", (unsigned)(where % SLOT_SPACING));
    text_add(&w->out, noun);
    if (is_numbered) text_format(&w->out, " %u", (unsigned)(where / SLOT_SPACING + 1));
}

/* The bytes from the first that is compared to the last. */
typedef struct {
    unsigned first, count;
} Span;

static Span span_of(uint64_t mask) {
    unsigned first = trailing_zeros(mask) / 8 % 8;
    return (Span){first, (bit_length(mask) + 7) / 8 - first};
}

static void add_both(Writer *w, const Seen *seen, uint64_t actual) {
    Span span = span_of(seen->mask);
    add_value(w, actual >> 8 * span.first, span.count);
    text_add(&w->out, " instead of ");
    add_value(w, (seen->bits & seen->mask) >> 8 * span.first, span.count);
}

static void add_word(Writer *w, const Mismatch *mismatch, const Event *event) {
    const Seen *seen = &mismatch->seen;
    Span span = span_of(seen->mask);
    if (seen->kind == SEEN_TARGET) {
        text_format(&w->out, "call %u is to ", mismatch->event + 1);
    } else if (seen->kind == SEEN_VALUE && event->is_return) {
        add_slot(w, "result", seen->where, event->claim->signature->result_count > 1);
        text_add(&w->out, " is ");
    } else if (seen->kind == SEEN_VALUE) {
        add_slot(w, "argument", seen->where, true);
        text_add(&w->out, " of ");
        add_call(w, mismatch->event + 1);
        text_add(&w->out, " is ");
    } else {
        text_add(&w->out, event->is_return ? "on return" : "at ");
        if (!event->is_return) add_call(w, mismatch->event + 1);
        text_add(&w->out, ", ");
        add_memory(w, seen->where + span.first, span.count);
        text_add(&w->out, span.count == 1 ? " holds " : " hold ");
    }
    add_both(w, seen, mismatch->actual);
}

static void add_course(Writer *w, const Mismatch *mismatch, const Event *event) {
    static const char *const endings[] = {
        [RUN_RETURNED] = "returns",
        [RUN_STOPPED] = "comes to code that cannot be reached",
        [RUN_TRAPPED] = "traps in a division",
        [RUN_MEMORY_REFUSED] = "writes to constant memory or overruns the stack",
        [RUN_CALL_REFUSED] = "passes a bad pointer to the C library",
        [RUN_OUT_OF_STEPS] = "does not end",
    };
    text_add(&w->out, "the C ");
    if (mismatch->kind == MISMATCH_EVENT) {
        text_add(&w->out, "calls ");
        if (mismatch->intrinsic)
            text_add(&w->out, mismatch->intrinsic->name);
        else
            places_describe(w->places, &w->out, mismatch->actual);
    } else {
        text_add(&w->out, mismatch->kind == MISMATCH_NULL ? "follows a null pointer" : endings[mismatch->end]);
    }
    text_add(&w->out, event->is_return ? " where the original returns" : " where the original makes ");
    if (!event->is_return) add_call(w, mismatch->event + 1);
}

static const char *take(Writer *w) {
    const char *text = text_string(&w->out);
    w->out = (Text){.arena = w->out.arena};
    return text;
}

static GivenValue given(Writer *w, const Cell *cell) {
    if (cell->space.kind == SPACE_MEMORY) {
        add_memory(w, cell->address, cell->size);
        if (cell->space.call) text_add(&w->out, " after ");
    } else if (cell->space.kind == SPACE_TABLES) {
        text_add(&w->out, "in place of the constant, ");
        add_memory(w, cell->address, cell->size);
    } else if (cell->space.kind == SPACE_ANSWERS) {
        text_format(&w->out, "answer of %s", library_readers[cell->space.call].name);
    } else if (cell->space.kind == SPACE_RESULTS) {
        add_slot(w, "result", cell->address, cell->address >= SLOT_SPACING);
        text_add(&w->out, " of ");
    } else {
        add_slot(w, "argument", cell->address, true);
    }
    if (cell->space.call && cell->space.kind != SPACE_ANSWERS) add_call(w, cell->space.call);
    const char *name = take(w);
    add_value(w, cell->value, cell->size);
    return (GivenValue){name, take(w)};
}

static uint64_t address_of(const Func *f, const Event *event) {
    if (event->is_return) return f->base + f->blocks.at[event->block].exit_origin;
    VEC_EACH (block, &f->blocks)
        VEC_EACH (statement, &block->statements)
            if (statement->node == event->call) return f->base + statement->origin;
    return f->address;
}

void explain_difference(Arena *a, const Subject *subject, const Trial *trial, Finding *finding) {
    Writer w = {{.arena = a}, subject->claims->places, subject, &trial->trace};
    const Event *event = &trial->trace.events.at[trial->mismatch.event];
    (trial->mismatch.kind == MISMATCH_WORD ? add_word : add_course)(&w, &trial->mismatch, event);
    finding->verdict = DECANT_DIFFERS;
    finding->reason = take(&w);
    finding->at = address_of(subject->versions[ORIGINAL].f, event);
    for (uint32_t i = 0; i < MIN(event->cells_read, MOST_GIVEN); i++)
        VEC_PUSH(a, &finding->input, given(&w, &trial->inputs->read.at[i]));
    if (trial->inputs->data_is_initial)
        VEC_PUSH(a, &finding->input, (GivenValue){"variables", "as the program starts"});
}

void explain_contents(Arena *a, const Places *places, const Seen *original, uint64_t actual, Finding *finding) {
    Writer w = {{.arena = a}, places};
    Span span = span_of(original->mask);
    add_memory(&w, original->where + span.first, span.count);
    text_add(&w.out, span.count == 1 ? " starts as " : " start as ");
    add_both(&w, original, actual);
    finding->verdict = DECANT_DIFFERS;
    finding->reason = take(&w);
}
