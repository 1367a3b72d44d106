#include "match/database.h"

#include <libgen.h>
#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>

enum { APPLICATION_ID = 0x44636e74, WAIT_FOR_WRITER_MS = 600000, JOURNAL_RETRIES = 500, JOURNAL_RETRY_MS = 20 };

/* FTS5 is the inverted index. It appends sorted runs and merges them, where a table of keys would dirty a page for
 * each key. */
static const char schema[] =
    "CREATE TABLE files (id INTEGER PRIMARY KEY, path TEXT NOT NULL, content_hash BLOB NOT NULL UNIQUE,"
    " functions INTEGER NOT NULL, feature_version INTEGER NOT NULL, left_out INTEGER NOT NULL);"
    "CREATE TABLE functions (id INTEGER PRIMARY KEY, address INTEGER NOT NULL, size INTEGER NOT NULL, name TEXT,"
    " features BLOB NOT NULL, links BLOB NOT NULL, prototype BLOB);"
    "CREATE VIRTUAL TABLE keys USING fts5(words, content='', detail=none, columnsize=0, tokenize=ascii);"
    "INSERT INTO keys (keys, rank) VALUES ('hashsize', 33554432);"
    "INSERT INTO keys (keys, rank) VALUES ('pgsz', 1000);";

typedef struct {
    int application, format;
    bool is_empty, has_code;
} Header;

static Header read_header(Library *l) {
    sqlite3_stmt *row =
        database_query(l,
                       "SELECT *, NOT EXISTS (SELECT 1 FROM sqlite_schema), EXISTS (SELECT 1 FROM sqlite_schema WHERE"
                       " type IN ('view', 'trigger')) FROM pragma_application_id, pragma_user_version",
                       "");
    database_step(l, row);
    Header header = {sqlite3_column_int(row, 0), sqlite3_column_int(row, 1), sqlite3_column_int(row, 2),
                     sqlite3_column_int(row, 3)};
    sqlite3_reset(row);
    return header;
}

/* Several processes may try at once, and SQLite does not wait for the lock that a change of journal needs. */
static void create(Library *l) {
    database_run(l, "PRAGMA page_size = 16384");
    for (unsigned tries = 0; tries < JOURNAL_RETRIES; tries++) {
        if (sqlite3_exec(l->db, "PRAGMA journal_mode = WAL", NULL, NULL, NULL) != SQLITE_BUSY) break;
        sqlite3_sleep(JOURNAL_RETRY_MS);
    }
    database_run(l, "BEGIN IMMEDIATE");
    if (read_header(l).is_empty) {
        database_run(l, schema);
        database_run(l, arena_format(&l->scratch, "PRAGMA application_id = %d; PRAGMA user_version = %d",
                                     APPLICATION_ID, LIBRARY_FORMAT));
    }
    database_run(l, "COMMIT");
}

/* A path is never one of SQLite's special names. Where no log can be made beside it, it is read without one. */
static const char *uri_of(Arena *a, const char *path, bool may_create) {
    bool is_frozen = !may_create && access(dirname(arena_string(a, path, strlen(path))), W_OK) &&
                     access(arena_format(a, "%s-wal", path), F_OK);
    char *escaped = NEW(a, char, 3 * strlen(path) + 1), *at = escaped;
    for (const char *c = path; *c; c++) at += sprintf(at, "%%%02x", (unsigned char)*c);
    return arena_format(a, "file:%s%s%s", *path == '/' ? "" : "./", escaped, is_frozen ? "?immutable=1" : "");
}

void library_open(Library *l, const char *path, bool may_create) {
    int flags = SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_READWRITE | (may_create ? SQLITE_OPEN_CREATE : 0);
    database_check(l, sqlite3_open_v2(uri_of(&l->scratch, path, may_create), &l->db, flags, NULL));
    sqlite3_busy_timeout(l->db, WAIT_FOR_WRITER_MS);
    sqlite3_db_config(l->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    database_run(l, "PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON; PRAGMA cache_size = -65536");
    if (may_create && read_header(l).is_empty) create(l);
    Header header = read_header(l);
    if (header.application != APPLICATION_ID || header.has_code)
        database_fail(l, ERR_UNSUPPORTED, "it is not a Decant library");
    if (header.format != LIBRARY_FORMAT)
        database_fail(l, ERR_UNSUPPORTED,
                      arena_format(&l->scratch, "it is a library of format %d, and this Decant reads format %d",
                                   header.format, LIBRARY_FORMAT));
}

void library_settle(Library *l) {
    for (unsigned i = 0; i < LIBRARY_STATEMENTS; i++) sqlite3_reset(l->statements[i].prepared);
    if (l->db && !sqlite3_get_autocommit(l->db)) sqlite3_exec(l->db, "ROLLBACK", NULL, NULL, NULL);
    l->searchable = (Map){0};
    arena_free(&l->scratch);
}

void library_close(Library *l) {
    for (unsigned i = 0; i < LIBRARY_STATEMENTS; i++) sqlite3_finalize(l->statements[i].prepared);
    sqlite3_close(l->db);
    arena_free(&l->scratch);
}

#define FILE_COLUMNS "id, path, content_hash, functions, feature_version, left_out"

static LibraryFile read_file(Library *l, Arena *a, sqlite3_stmt *row) {
    const char *path = (const char *)sqlite3_column_text(row, 1);
    const void *hash = sqlite3_column_blob(row, 2);
    int64_t number = sqlite3_column_int64(row, 0);
    if (!path || !hash || sqlite3_column_bytes(row, 2) != CONTENT_HASH_BYTES || number < 1 || number > INT32_MAX)
        database_fail(l, ERR_MALFORMED, "a file's record is damaged");
    LibraryFile file = {
        (uint32_t)number, arena_string(a, path, strlen(path)), .function_count = (uint32_t)sqlite3_column_int(row, 3),
        .feature_version = (uint32_t)sqlite3_column_int(row, 4), .without = (uint32_t)sqlite3_column_int(row, 5)};
    memcpy(file.content_hash, hash, CONTENT_HASH_BYTES);
    return file;
}

LibraryFileVec library_files(Library *l, Arena *a) {
    LibraryFileVec files = {0};
    sqlite3_stmt *rows = database_query(l, "SELECT " FILE_COLUMNS " FROM files ORDER BY id", "");
    while (database_step(l, rows)) VEC_PUSH(a, &files, read_file(l, a, rows));
    return files;
}

LibraryFile library_file_of(const Image *image, unsigned without) {
    LibraryFile file = {
        .path = image->path, .feature_version = FEATURE_VERSION, .without = without & ~DECANT_WITHOUT_CONTEXT};
    XXH128_canonical_t hash;
    XXH128_canonicalFromHash(&hash, XXH3_128bits(image->file, image->file_size));
    memcpy(file.content_hash, hash.digest, CONTENT_HASH_BYTES);
    return file;
}

bool library_file_suits(const LibraryFile *file, unsigned without) {
    return file->feature_version == FEATURE_VERSION && file->without == (without & ~DECANT_WITHOUT_CONTEXT);
}

/* The stored file with the same contents; its number is 0 if there is none. */
static LibraryFile stored_copy(Library *l, const LibraryFile *file) {
    sqlite3_stmt *row = database_query(l, "SELECT " FILE_COLUMNS " FROM files WHERE content_hash = ?", "b",
                                       file->content_hash, CONTENT_HASH_BYTES);
    LibraryFile stored = database_step(l, row) ? read_file(l, &l->scratch, row) : (LibraryFile){0};
    sqlite3_reset(row);
    return stored;
}

/* Features of another version never displace those that this one can use. */
static bool makes_needless(const LibraryFile *stored, const LibraryFile *file) {
    return stored->number && (file->feature_version != FEATURE_VERSION || library_file_suits(stored, file->without));
}

bool library_has(Library *l, const LibraryFile *file) {
    LibraryFile stored = stored_copy(l, file);
    return makes_needless(&stored, file);
}

static sqlite3_stmt *functions_of(Library *l, uint32_t file) {
    return database_query(l, "SELECT " SKETCH_COLUMNS ", id FROM functions WHERE id BETWEEN ? AND ?", "ii",
                          sketch_id(file, 0), sketch_id(file, UINT32_MAX));
}

static SketchId id_of_row(sqlite3_stmt *row) { return (SketchId)sqlite3_column_int64(row, 6); }

static void delete_file(Library *l, uint32_t file) {
    for (sqlite3_stmt *rows = functions_of(l, file); database_step(l, rows); arena_reset(&l->scratch)) {
        Sketch sketch = database_read_sketch(l, &l->scratch, rows);
        database_forget_keys(l, id_of_row(rows), &sketch);
    }
    database_step(l, database_query(l, "DELETE FROM functions WHERE id BETWEEN ? AND ?", "ii", sketch_id(file, 0),
                                    sketch_id(file, UINT32_MAX)));
    database_step(l, database_query(l, "DELETE FROM files WHERE id = ?", "i", (int64_t)file));
}

/* Starts the transaction that adds the file and gives its number, or gives 0 if it is there already. */
static uint32_t begin_file(Library *l, const LibraryFile *file) {
    database_run(l, "BEGIN IMMEDIATE");
    LibraryFile stored = stored_copy(l, file);
    if (makes_needless(&stored, file)) {
        database_run(l, "ROLLBACK");
        return 0;
    }
    if (stored.number) delete_file(l, stored.number);
    database_step(l, database_query(l, "INSERT INTO files (" FILE_COLUMNS ") VALUES (NULL, ?, ?, ?, ?, ?)", "sbiii",
                                    file->path, file->content_hash, CONTENT_HASH_BYTES, (int64_t)file->function_count,
                                    (int64_t)file->feature_version, (int64_t)file->without));
    int64_t number = sqlite3_last_insert_rowid(l->db);
    if (number < 1 || number > INT32_MAX) database_fail(l, ERR_MALFORMED, "it has no number left for a file");
    return (uint32_t)number;
}

uint32_t library_add(Library *l, LibraryFile file, const Profile *profile) {
    for (uint32_t i = 0; i < profile->count; i++) file.function_count += profile->sketches[i].features.count > 0;
    uint32_t number = begin_file(l, &file);
    if (!number) return 0;
    for (uint32_t i = 0; i < profile->count; i++, arena_reset(&l->scratch))
        if (profile->sketches[i].features.count) database_write_sketch(l, sketch_id(number, i), &profile->sketches[i]);
    database_run(l, "COMMIT");
    return 1;
}

uint32_t library_merge(Library *l, Library *other) {
    uint32_t added = 0;
    database_run(other, "BEGIN");
    LibraryFileVec files = library_files(other, &other->scratch);
    VEC_EACH (file, &files) {
        uint32_t number = begin_file(l, file);
        if (!number) continue;
        for (sqlite3_stmt *rows = functions_of(other, file->number); database_step(other, rows);
             arena_reset(&l->scratch)) {
            Sketch sketch = database_read_sketch(other, &l->scratch, rows);
            database_write_sketch(l, sketch_id(number, id_function(id_of_row(rows))), &sketch);
        }
        database_run(l, "COMMIT");
        added++;
    }
    return added;
}

uint32_t library_remove(Library *l, const char *path) {
    database_run(l, "BEGIN IMMEDIATE");
    uint32_t removed = 0;
    for (;; removed++) {
        sqlite3_stmt *row = database_query(l, "SELECT " FILE_COLUMNS " FROM files WHERE path = ?", "s", path);
        if (!database_step(l, row)) break;
        uint32_t number = read_file(l, &l->scratch, row).number;
        sqlite3_reset(row);
        delete_file(l, number);
    }
    database_run(l, "COMMIT");
    return removed;
}

static uint32_t holders(void *context, uint32_t key, SketchId found[MOST_HOLDERS]) {
    Library *l = context;
    char word[KEY_LETTERS + 1] = {0};
    database_spell_key(key, word);
    sqlite3_stmt *rows = database_query(l, "SELECT rowid FROM keys WHERE keys MATCH ?", "s", word);
    uint32_t count = 0;
    while (count < MOST_HOLDERS && database_step(l, rows)) {
        SketchId id = (SketchId)sqlite3_column_int64(rows, 0);
        if (map_get(&l->searchable, id_file(id))) found[count++] = id;
    }
    return count;
}

static bool sketch(void *context, Arena *a, SketchId id, Sketch *result) {
    Library *l = context;
    sqlite3_stmt *row = database_query(l, "SELECT " SKETCH_COLUMNS " FROM functions WHERE id = ?", "i", id);
    if (!database_step(l, row)) return false;
    *result = database_read_sketch(l, a, row);
    return true;
}

static uint32_t size(void *context, uint32_t file) { return map_get(&((const Library *)context)->searchable, file); }

Collection library_collection(Library *l, Arena *a, unsigned without, LibraryFileVec *files) {
    database_run(l, "BEGIN");
    *files = library_files(l, a);
    VEC_EACH (file, files)
        if (library_file_suits(file, without))
            map_put(&l->scratch, &l->searchable, file->number, MAX(file->function_count, 1));
    if (files->count && !l->searchable.count)
        database_fail(l, ERR_UNSUPPORTED,
                      "all its files were indexed with other features than this search uses; index them again");
    return (Collection){l, holders, sketch, size};
}
