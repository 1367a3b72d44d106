/* Adds a file with symbols to a library, and names the functions of a stripped one from it. */
#include <decant.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A name is the file's own bytes, which may be meant to move the cursor. */
static void print_name(const char *name) {
    for (size_t length; *name; name += length ? length : 1) {
        length = decant_printable(name, strlen(name));
        printf("%.*s", length ? (int)length : 1, length ? name : "?");
    }
}

int main(int count, char **arguments) {
    if (count != 4) return fputs("usage: name_functions LIBRARY KNOWN STRIPPED\n", stderr), 2;
    DecantLibrary *library;
    Decant *known = NULL, *stripped = NULL;
    DecantSearch search = {0};
    size_t added;
    DecantStatus status = decant_library_open(arguments[1], true, &library);
    if (!status) status = decant_open(arguments[2], NULL, &known);
    if (!status) status = decant_library_add(library, known, &added);
    if (!status) status = decant_open(arguments[3], NULL, &stripped);
    if (!status) status = decant_search(stripped, library, (DecantSelection){0}, 1, false, &search);
    Decant *last = stripped ? stripped : known;
    if (status) fprintf(stderr, "%s%s\n", decant_library_error(library), last ? decant_error(last) : "");
    for (size_t i = 0; !status && i < search.result_count; i++) {
        if (!search.results[i].suggested_name) continue;
        printf("0x%" PRIx64 " ", search.results[i].function.address);
        print_name(search.results[i].suggested_name);
        putchar('\n');
    }
    decant_close(stripped);
    decant_close(known);
    decant_library_close(library);
    return status != DECANT_OK;
}
