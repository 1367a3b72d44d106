#include "x86/go.h"

#include "base/bits.h"
#include "x86/registers.h"

/* What follows the prefix in the function's name, or NULL. */
static const char *name_after(const Image *image, uint64_t function, const char *prefix) {
    const Symbol *symbol = image->has_go_runtime ? image_symbol(image, function) : NULL;
    return symbol && !strncmp(symbol->name, prefix, strlen(prefix)) ? symbol->name + strlen(prefix) : NULL;
}

bool go_grows_stack(const Image *image, uint64_t function) { return name_after(image, function, "runtime.morestack"); }

bool go_keeps_context(const Image *image, uint64_t function) {
    return !name_after(image, function, "runtime.morestack_noctxt");
}

bool go_is_write_barrier(const Image *image, uint64_t function, RegSet *clobbers) {
    const char *rest = name_after(image, function, "runtime.gcWriteBarrier");
    if (!rest) return false;
    bool gives_buffer = *rest >= '1' && *rest <= '8'; /* from Go 1.21 */
    *clobbers = gives_buffer ? bit_at(image->word == 8 ? R_11 : R_DI) : 0;
    return true;
}
