#include "opt/unmask/samples.h"

#include "base/map.h"
#include "ir/eval.h"

/* Each is followed by its complement, so that every bit is seen both ways. The last two are all zeros and all ones. */
static Sample arbitrary(const Func *f, Ref r) {
    Sample sample;
    for (unsigned i = 0; i < SAMPLE_COUNT; i++) {
        uint64_t random = i < SAMPLE_OF_ZEROS ? hash_mix(hash_mix((uint64_t)r * SAMPLE_COUNT + i / 2)) : 0;
        sample.at[i] = ((i % 2 ? ~random : random) & ~f->known[r].zeros) | f->known[r].ones;
    }
    return sample;
}

uint64_t samples_evaluate(const Func *f, Node n, uint64_t x, uint64_t y) {
    if (n.op <= OP_TRUNC && !n.lane) return eval_integer(n.op, n.bits, ir_bits(f, n.in[0]), x, y);
    return eval_node(f, n, (Value[]){value_of(x), value_of(y)}).u64[0];
}

static Sample computed(const Samples *s, Node n) {
    const Sample *in[3];
    for (unsigned k = 0; k < COUNT_OF(in); k++)
        in[k] = &s->taken.at[s->index_of.at[n.in[k < op_info[n.op].inputs ? k : 0]] - 1];
    Sample sample;
    for (unsigned i = 0; i < SAMPLE_COUNT; i++)
        sample.at[i] =
            n.op == OP_SELECT ? in[in[0]->at[i] ? 1 : 2]->at[i] : samples_evaluate(s->f, n, in[0]->at[i], in[1]->at[i]);
    return sample;
}

Sample samples_of(Samples *s, Ref r) {
    const Func *f = s->f;
    while (s->index_of.count < f->nodes.count) VEC_PUSH(f->arena, &s->index_of, 0);
    if (!s->index_of.at[r]) VEC_PUSH(f->arena, &s->waiting, r);
    while (s->waiting.count) {
        Ref next = VEC_LAST(&s->waiting);
        Node n = ir_node(f, next);
        unsigned inputs = is_computed(f, next) ? op_info[n.op].inputs : 0, k = 0;
        while (k < inputs && s->index_of.at[n.in[k]]) k++;
        if (k < inputs) {
            VEC_PUSH(f->arena, &s->waiting, n.in[k]);
            continue;
        }
        Sample sample = inputs ? computed(s, n) : arbitrary(f, next);
        VEC_REGROW(f->arena, &s->taken, 1);
        s->taken.at[s->taken.count++] = sample;
        s->index_of.at[VEC_POP(&s->waiting)] = s->taken.count;
    }
    return s->taken.at[s->index_of.at[r] - 1];
}

unsigned samples_distinct(Samples *s, Ref r) {
    Sample sample = samples_of(s, r);
    uint64_t first = sample.at[0], second = first;
    for (unsigned i = 1; i < SAMPLE_COUNT; i++) {
        if (second == first) second = sample.at[i];
        if (sample.at[i] != first && sample.at[i] != second) return 3;
    }
    return 1 + (second != first);
}
