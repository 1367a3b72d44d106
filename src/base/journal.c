#include "base/journal.h"

void journal_write(Journal *journal, QuestionKind kind, uint64_t address, int64_t detail) {
    Question question = {address, (int32_t)detail, kind};
    uint64_t key = hash_mix(address) + ((uint64_t)detail << 8) + kind;
    uint32_t earlier = map_get(&journal->seen, key);
    if (earlier && !memcmp(&journal->questions.at[earlier - 1], &question, sizeof question)) return;
    VEC_PUSH(journal->arena, &journal->questions, question);
    map_put(journal->arena, &journal->seen, key, journal->questions.count);
}
