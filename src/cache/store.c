#include "cache/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum { APPLICATION_OFFSET = 68, PATIENCE_MS = 200, LARGEST_FILE = 1 << 30, AGE_BITS = 8 };
#define APPLICATION "Dcch"
#define APPLICATION_NUMBER "1147364200"

struct Store {
    char *path;
    uint64_t identity;
    sqlite3 *db; /* NULL once it is done without */
    sqlite3_stmt *get, *put, *drop;
    const char *trouble;
    bool is_damaged;
};

static void detach(Store *s) {
    sqlite3_finalize(s->get);
    sqlite3_finalize(s->put);
    sqlite3_finalize(s->drop);
    sqlite3_close(s->db);
    s->get = s->put = s->drop = NULL;
    s->db = NULL;
}

static bool check(Store *s, int status) {
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return true;
    s->is_damaged = status == SQLITE_CORRUPT || status == SQLITE_NOTADB || status == SQLITE_ERROR;
    s->trouble = s->is_damaged ? "it was damaged, and starts again"
                 : status == SQLITE_BUSY || status == SQLITE_LOCKED
                     ? "it is locked, and was done without"
                     : "it cannot be read or written, and was done without";
    detach(s);
    return false;
}

static bool run(Store *s, const char *sql) { return s->db && check(s, sqlite3_exec(s->db, sql, NULL, NULL, NULL)); }

static bool prepare(Store *s, const char *sql, sqlite3_stmt **statement) {
    return s->db && check(s, sqlite3_prepare_v2(s->db, sql, -1, statement, NULL));
}

static int take_version(void *version, int count, char **values, char **names) {
    (void)count, (void)names;
    *(long *)version = values[0] ? strtol(values[0], NULL, 10) : 0;
    return 0;
}

/* The first transaction is small, so that a file is either empty or known for a cache, whenever its writer is killed.
 */
static void attach(Store *s) {
    if (!check(s, sqlite3_open_v2(s->path, &s->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))) return;
    sqlite3_db_config(s->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(s->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_busy_timeout(s->db, PATIENCE_MS);
    long version = 0, wanted = (long)(s->identity % INT32_MAX) + 1;
    if (!run(s, "PRAGMA synchronous = OFF; PRAGMA page_size = 32768; PRAGMA cache_size = 16") ||
        !check(s, sqlite3_exec(s->db, "PRAGMA user_version", take_version, &version, NULL)))
        return;
    char sql[256];
    snprintf(sql, sizeof sql,
             "BEGIN IMMEDIATE; PRAGMA application_id = " APPLICATION_NUMBER "; PRAGMA user_version = %ld;"
             "DROP TABLE IF EXISTS blocks; CREATE TABLE blocks (id INTEGER PRIMARY KEY, checksum, bytes); COMMIT",
             wanted);
    if (version != wanted && run(s, sql) && version)
        s->trouble = "another version of Decant wrote it, so it starts again";
    if (prepare(s, "SELECT id, checksum, length(bytes) FROM blocks WHERE id BETWEEN ?1 AND ?2 ORDER BY id DESC",
                &s->get) &&
        prepare(s, "INSERT OR REPLACE INTO blocks VALUES (?1, ?2, ?3)", &s->put))
        prepare(s, "DELETE FROM blocks WHERE id BETWEEN ?1 AND ?2", &s->drop);
}

static void start_again(Store *s) {
    s->is_damaged = false;
    if (!truncate(s->path, 0)) attach(s);
}

static Err inspect(const char *path, bool *is_too_large) {
    int descriptor = open(path, O_RDONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, DEFFILEMODE);
    if (descriptor < 0)
        return (Err){ERR_IO,
                     errno == EISDIR ? "this is a directory, not a cache" : "the cache cannot be opened or made"};
    struct stat status;
    char header[APPLICATION_OFFSET + sizeof APPLICATION - 1];
    bool is_cache = !fstat(descriptor, &status) && S_ISREG(status.st_mode) &&
                    (!status.st_size || (read(descriptor, header, sizeof header) == sizeof header &&
                                         !memcmp(header + APPLICATION_OFFSET, APPLICATION, strlen(APPLICATION))));
    close(descriptor);
    *is_too_large = is_cache && status.st_size > LARGEST_FILE;
    return is_cache ? (Err){0} : (Err){ERR_UNSUPPORTED, "this is not one of Decant's caches, and is left as it is"};
}

Err store_open(const char *path, uint64_t identity, Store **store) {
    bool is_too_large;
    Err err = inspect(path, &is_too_large);
    if (err.code) return err;
    Store *s = calloc(1, sizeof *s);
    char *full = realpath(path, NULL); /* SQLite gives some relative names a meaning */
    if (!s || !full) {
        free(s);
        free(full);
        return (Err){ERR_IO, "the cache cannot be opened or made"};
    }
    *s = (Store){full, identity};
    attach(s);
    if (is_too_large) run(s, "DELETE FROM blocks; VACUUM");
    if (s->is_damaged) start_again(s);
    *store = s;
    return err;
}

void store_close(Store *store) {
    if (!store) return;
    detach(store);
    free(store->path);
    free(store);
}

void store_begin(Store *store, bool writes) { run(store, writes ? "BEGIN IMMEDIATE" : "BEGIN"); }

void store_end(Store *store) {
    run(store, "COMMIT");
    if (store->is_damaged) start_again(store);
}

const char *store_trouble(const Store *store) { return store->trouble; }

/* A row's number is its key, with an age in place of the lowest bits. */
static int64_t first_row(uint64_t key) { return (int64_t)(key >> 1 >> AGE_BITS << AGE_BITS); }
static int64_t last_row(uint64_t key) { return first_row(key) + (1 << AGE_BITS) - 1; }

static void bind_rows(sqlite3_stmt *statement, int64_t first, int64_t last) {
    sqlite3_reset(statement);
    sqlite3_bind_int64(statement, 1, first);
    sqlite3_bind_int64(statement, 2, last);
}

static int64_t checksum_of(const Store *s, uint64_t key, Stored block) {
    return (int64_t)XXH3_64bits_withSeed(block.bytes, block.size, key ^ s->identity);
}

/* Straight into its place, where a column's value would be copied once more. */
static bool read_block(Store *s, int64_t row, Stored block) {
    sqlite3_blob *blob = NULL;
    bool is_read = !block.size || (sqlite3_blob_open(s->db, "main", "blocks", "bytes", row, 0, &blob) == SQLITE_OK &&
                                   sqlite3_blob_read(blob, block.bytes, (int)block.size, 0) == SQLITE_OK);
    sqlite3_blob_close(blob);
    return is_read;
}

uint32_t store_get(Store *s, Arena *a, uint64_t key, Stored found[STORE_WAYS]) {
    uint32_t count = 0;
    if (s->db) bind_rows(s->get, first_row(key), last_row(key));
    int status = SQLITE_DONE;
    while (s->db && count < STORE_WAYS && (status = sqlite3_step(s->get)) == SQLITE_ROW) {
        uint32_t size = (uint32_t)sqlite3_column_int(s->get, 2);
        found[count] = (Stored){arena_reserve(a, size, 1), size};
        count += read_block(s, sqlite3_column_int64(s->get, 0), found[count]) &&
                 sqlite3_column_int64(s->get, 1) == checksum_of(s, key, found[count]);
    }
    if (s->db && check(s, status)) sqlite3_reset(s->get);
    return count;
}

void store_drop(Store *s, uint64_t key) {
    if (!s->db) return;
    bind_rows(s->drop, first_row(key), last_row(key));
    check(s, sqlite3_step(s->drop));
}

void store_put(Store *s, uint64_t key, Stored block) {
    if (!s->db) return;
    bind_rows(s->get, first_row(key), last_row(key));
    int status = sqlite3_step(s->get);
    if (!check(s, status)) return;
    int64_t row = status == SQLITE_ROW ? sqlite3_column_int64(s->get, 0) : first_row(key) - 1;
    sqlite3_reset(s->get);
    bool wraps = row == last_row(key);
    row = wraps ? first_row(key) : row + 1;
    if (wraps || row - first_row(key) >= STORE_WAYS) {
        bind_rows(s->drop, first_row(key), wraps ? last_row(key) : row - STORE_WAYS);
        if (!check(s, sqlite3_step(s->drop))) return;
    }
    bind_rows(s->put, row, checksum_of(s, key, block));
    sqlite3_bind_blob(s->put, 3, block.bytes, (int)block.size, SQLITE_STATIC);
    check(s, sqlite3_step(s->put));
}
