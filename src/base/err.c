#include "base/err.h"

#include <setjmp.h>
#include <stdlib.h>

typedef struct {
    jmp_buf resume;
    volatile Err err;
} Catcher;

static _Thread_local Catcher *innermost;

Err err_try(void (*work)(void *context), void *context) {
    Catcher catcher;
    Catcher *outer = innermost;
    catcher.err = (Err){0};
    innermost = &catcher;
    if (!_setjmp(catcher.resume)) work(context);
    innermost = outer;
    return catcher.err;
}

void err_raise(ErrCode code, const char *what) {
    if (!innermost) abort();
    innermost->err = (Err){code, what, 0};
    _longjmp(innermost->resume, 1);
}

static const char exhaustion[] = "out of memory";

void err_raise_exhaustion(void) { err_raise(ERR_BUDGET, exhaustion); }
bool err_is_exhaustion(Err err) { return err.what == exhaustion; }

Err err_pass_on_exhaustion(Err err) {
    if (err_is_exhaustion(err)) err_raise_exhaustion();
    return err;
}
