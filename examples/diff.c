/* Prints where the functions whose logic changed between two builds lie in each. */
#include <decant.h>
#include <inttypes.h>
#include <stdio.h>

int main(int count, char **arguments) {
    if (count != 3) return fputs("usage: diff OLD NEW\n", stderr), 2;
    DecantDiff diff = {0};
    Decant *before, *after = NULL;
    DecantStatus status = decant_open(arguments[1], NULL, &before);
    if (!status) status = decant_open(arguments[2], NULL, &after);
    if (!status) status = decant_diff(before, after, &diff);
    if (status) fprintf(stderr, "%s%s\n", decant_error(before), after ? decant_error(after) : "");
    for (size_t i = 0; !status && i < diff.pair_count; i++)
        if (diff.pairs[i].change == DECANT_CHANGE_LOGIC)
            printf("0x%" PRIx64 " became 0x%" PRIx64 "\n", diff.pairs[i].a.address, diff.pairs[i].b.address);
    if (!status) printf("%zu pairs\n", diff.pair_count);
    decant_close(before);
    decant_close(after);
    return status != DECANT_OK;
}
