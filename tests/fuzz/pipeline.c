/* From a file to C, through the public interface. What is in no known format is taken for raw code. */
#include "decant.h"
#include "target.h"

static void refuse_controls(void *context, const char *bytes, size_t length) {
    (void)context;
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)bytes[i] < ' ' && bytes[i] != '\n' && bytes[i] != '\t') abort();
}

static void decompile(void *context) {
    const Input *input = context;
    bool is_raw = !elf_recognises(input->bytes, input->size) && !pe_recognises(input->bytes, input->size);
    DecantOptions options = {.threads = 1, .raw_bits = !is_raw ? 0 : input->size % 2 ? 32 : 64, .raw_base = 0x10000};
    Decant *decant;
    if (decant_open(input->path, &options, &decant) == DECANT_OK) {
        const DecantString *strings;
        size_t count;
        decant_info(decant, &(DecantInfo){0});
        decant_decompile(decant, (DecantSelection){0}, NULL, (DecantWriter){refuse_controls}, &(DecantCounts){0});
        decant_strings(decant, &strings, &count);
    }
    decant_close(decant);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) { return fuzz(decompile, bytes, size); }
