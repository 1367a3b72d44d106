#include "match/glossary.h"

enum { LARGEST_DECIMAL = 4096 };

static void define(Arena *a, Glossary *glossary, Subject subject) {
    if (map_get(&glossary->subject_of, subject.hash)) return;
    VEC_PUSH(a, &glossary->subjects, subject);
    map_put(a, &glossary->subject_of, subject.hash, glossary->subjects.count);
}

Glossary glossary_make(Arena *a, const Profile *profile, uint32_t function) {
    Glossary glossary = {0};
    const Recipe *recipe = &profile->recipes[function];
    VEC_EACH (subject, &recipe->subjects) define(a, &glossary, *subject);
    VEC_EACH (step, &recipe->steps)
        if (step->kind == STEP_CONSTANT || step->kind == STEP_EQUAL)
            define(a, &glossary, (Subject){feature_hash(FEATURE_CONSTANT, LEVEL_EXACT, step->number), step->number});
    VEC_EACH (link, &profile->sketches[function].links) {
        if (link->relation != USES) continue;
        VEC_EACH (subject, &profile->recipes[link->function].subjects) define(a, &glossary, *subject);
    }
    return glossary;
}

const char *glossary_words(Arena *a, const Glossary *glossary, uint32_t hash) {
    uint32_t index = map_get(&glossary->subject_of, hash);
    if (!index) return NULL;
    Subject subject = glossary->subjects.at[index - 1];
    if (subject.text) return arena_string(a, subject.text, subject.length);
    int32_t number = (int32_t)subject.length;
    return number >= -LARGEST_DECIMAL && number <= LARGEST_DECIMAL ? arena_format(a, "%d", number)
                                                                   : arena_format(a, "%#x", subject.length);
}
