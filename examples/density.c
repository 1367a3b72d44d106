/* Prints the threshold that a monitor of indirect branches can use for a program and its libraries. */
#include <decant.h>
#include <stdio.h>

int main(int count, char **arguments) {
    if (count != 2) return fputs("usage: density FILE\n", stderr), 2;
    DecantDensity density;
    Decant *decant;
    DecantStatus status = decant_open(arguments[1], NULL, &decant);
    if (!status) status = decant_density(decant, NULL, &density);
    if (status)
        fprintf(stderr, "%s\n", decant_error(decant));
    else
        printf("at most %u in %u instructions\n", density.peak, density.window);
    decant_close(decant);
    return status != DECANT_OK;
}
