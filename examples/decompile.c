/* Prints the C of a program, or of the functions that are named after it. */
#include <decant.h>
#include <stdio.h>

static void write_out(void *file, const char *bytes, size_t length) { fwrite(bytes, 1, length, file); }

int main(int count, char **arguments) {
    if (count < 2) return fputs("usage: decompile FILE [FUNCTION]...\n", stderr), 2;
    DecantSelection functions = {(const char *const *)arguments + 2, count - 2};
    DecantCounts counts;
    Decant *decant;
    DecantStatus status = decant_open(arguments[1], NULL, &decant);
    if (!status) status = decant_decompile(decant, functions, NULL, (DecantWriter){write_out, stdout}, &counts);
    if (status)
        fprintf(stderr, "%s\n", decant_error(decant));
    else
        fprintf(stderr, "%zu functions, %zu failed\n", counts.functions, counts.failed_functions);
    decant_close(decant);
    return status != DECANT_OK;
}
