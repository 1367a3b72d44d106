/* err.h: errors as values, and the one way to abandon a piece of work.
 * Work that lives in arenas has nothing to clean up, so running out of budget deep inside an analysis unwinds
 * straight to the nearest err_try on the same thread. That is how a function that defeats us costs only itself. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

typedef enum { ERR_NONE, ERR_IO, ERR_MALFORMED, ERR_UNSUPPORTED, ERR_NOT_FOUND, ERR_BUDGET, ERR_INTERNAL } ErrCode;

/* Zero is success. `what` is a literal, or lives in an arena that outlives the error. */
typedef struct {
    ErrCode code;
    const char *what;
    uint64_t at; /* a file offset, address or line, where one helps */
} Err;

/* Runs work(context) and gives the error that it raised, if any. Calls nest. */
MUST_CHECK Err err_try(void (*work)(void *context), void *context);

/* Unwinds to the innermost err_try of this thread. There must be one. */
_Noreturn void err_raise(ErrCode code, const char *what);

/* The machine has no more memory. Unlike a budget, that depends on the run, so it must not pass for a failure of one
 * function: code that would go on after an error gives it to err_pass_on_exhaustion, which raises just that again. */
_Noreturn void err_raise_exhaustion(void);
bool err_is_exhaustion(Err err);
Err err_pass_on_exhaustion(Err err);

/* An assertion that fails the current piece of work and leaves the process alive. */
#define REQUIRE(condition) ((condition) ? (void)0 : err_raise(ERR_INTERNAL, "internal check failed: " #condition))
