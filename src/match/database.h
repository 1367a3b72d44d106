/* database.h: SQLite calls that raise their errors, and sketches as rows. Private to library*.c. */
#pragma once
#include "match/library.h"

#include <sqlite3.h>

_Noreturn void database_fail(Library *l, ErrCode code, const char *what);
void database_check(Library *l, int status);
void database_run(Library *l, const char *sql);

/* `sql` is a literal, prepared once. `types` has a letter for each parameter: i takes an int64_t, s a string or NULL,
 * and b a pointer and an int. What is bound must outlive the steps. */
sqlite3_stmt *database_query(Library *l, const char *sql, const char *types, ...);
bool database_step(Library *l, sqlite3_stmt *query); /* whether it gave a row */

#define SKETCH_COLUMNS "address, size, name, features, links, prototype"
Sketch database_read_sketch(Library *l, Arena *a, sqlite3_stmt *row); /* whose first columns are those */
void database_write_sketch(Library *l, SketchId id, const Sketch *sketch);
void database_forget_keys(Library *l, SketchId id, const Sketch *sketch);

/* A key as a word of the full-text index. */
enum { KEY_LETTERS = 7 };
void database_spell_key(uint32_t key, char word[KEY_LETTERS]);
