/* Lists the functions whose C does not behave as their machine code does. */
#include <decant.h>
#include <stdio.h>

int main(int count, char **arguments) {
    if (count != 2) return fputs("usage: verify FILE\n", stderr), 2;
    DecantVerification result = {0};
    Decant *decant;
    DecantStatus status = decant_open(arguments[1], NULL, &decant);
    if (!status) status = decant_verify(decant, (DecantSelection){0}, NULL, &result);
    if (status) fprintf(stderr, "%s\n", decant_error(decant));
    size_t agreeing = 0;
    for (size_t i = 0; !status && i < result.function_count; i++) {
        const DecantCheck *check = &result.functions[i];
        agreeing += check->verdict == DECANT_AGREES;
        if (check->verdict == DECANT_DIFFERS) printf("%s: %s\n", check->name, check->reason);
    }
    if (!status) printf("%zu of %zu functions agree\n", agreeing, result.function_count);
    decant_close(decant);
    return status != DECANT_OK;
}
