#include "match/database.h"

#include "base/text.h"
#include "load/reader.h"

#include <stdarg.h>
#include <stdio.h>

enum { FEATURE_BYTES = 6, LINK_BYTES = 9, KEY_BIT = 0x80 };

void database_fail(Library *l, ErrCode code, const char *what) {
    snprintf(l->error, sizeof l->error, "%s", what);
    err_raise(code, l->error);
}

void database_check(Library *l, int status) {
    switch (status) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE: return;
    case SQLITE_NOTADB: database_fail(l, ERR_UNSUPPORTED, "it is not a Decant library");
    case SQLITE_NOMEM: database_fail(l, ERR_BUDGET, "out of memory");
    case SQLITE_CANTOPEN:
        database_fail(l, ERR_IO,
                      sqlite3_system_errno(l->db) ? strerror(sqlite3_system_errno(l->db)) : "cannot open it");
    default:
        database_fail(l, status == SQLITE_CORRUPT || status == SQLITE_ERROR ? ERR_MALFORMED : ERR_IO,
                      sqlite3_errmsg(l->db));
    }
}

void database_run(Library *l, const char *sql) { database_check(l, sqlite3_exec(l->db, sql, NULL, NULL, NULL)); }

static sqlite3_stmt *prepared(Library *l, const char *sql) {
    unsigned i = 0;
    while (l->statements[i].sql && l->statements[i].sql != sql) REQUIRE(++i < LIBRARY_STATEMENTS);
    if (!l->statements[i].sql) database_check(l, sqlite3_prepare_v2(l->db, sql, -1, &l->statements[i].prepared, NULL));
    l->statements[i].sql = sql;
    sqlite3_reset(l->statements[i].prepared);
    return l->statements[i].prepared;
}

sqlite3_stmt *database_query(Library *l, const char *sql, const char *types, ...) {
    sqlite3_stmt *query = prepared(l, sql);
    va_list values;
    va_start(values, types);
    int status = SQLITE_OK;
    for (int i = 0; types[i] && status == SQLITE_OK; i++) {
        if (types[i] == 'i') {
            status = sqlite3_bind_int64(query, i + 1, va_arg(values, int64_t));
        } else if (types[i] == 's') {
            status = sqlite3_bind_text(query, i + 1, va_arg(values, const char *), -1, SQLITE_STATIC);
        } else {
            const void *bytes = va_arg(values, const void *);
            status = sqlite3_bind_blob(query, i + 1, bytes, va_arg(values, int), SQLITE_STATIC);
        }
    }
    va_end(values);
    database_check(l, status);
    return query;
}

bool database_step(Library *l, sqlite3_stmt *query) {
    int status = sqlite3_step(query);
    database_check(l, status);
    return status == SQLITE_ROW;
}

static Reader column_reader(sqlite3_stmt *row, int column) {
    const uint8_t *bytes = sqlite3_column_blob(row, column);
    return (Reader){bytes, (size_t)sqlite3_column_bytes(row, column)};
}

Sketch database_read_sketch(Library *l, Arena *a, sqlite3_stmt *row) {
    const char *name = (const char *)sqlite3_column_text(row, 2);
    Sketch sketch = {(uint64_t)sqlite3_column_int64(row, 0), (uint32_t)sqlite3_column_int64(row, 1),
                     name ? arena_string(a, name, strlen(name)) : NULL};
    Reader features = column_reader(row, 3), links = column_reader(row, 4), prototype = column_reader(row, 5);
    if (prototype.size)
        sketch.prototype = (PackedType){arena_copy(a, prototype.bytes, prototype.size, 1), (uint32_t)prototype.size};
    bool is_sound = features.size % FEATURE_BYTES == 0 && links.size % LINK_BYTES == 0;
    VEC_RESERVE(a, &sketch.features, features.size / FEATURE_BYTES);
    VEC_RESERVE(a, &sketch.links, links.size / LINK_BYTES);
    while (is_sound && features.position < features.size) {
        uint64_t bits = reader_number(&features, FEATURE_BYTES);
        Feature feature = {(uint32_t)bits, (uint8_t)(bits >> 32), bits >> 40 & HEAVIEST, bits >> 40 & KEY_BIT};
        is_sound = !sketch.features.count || feature.hash > VEC_LAST(&sketch.features).hash;
        VEC_PUSH(a, &sketch.features, feature);
    }
    while (is_sound && links.position < links.size) {
        uint64_t bits = reader_number(&links, LINK_BYTES - 1);
        Link link = {(uint32_t)bits, (uint16_t)(bits >> 32), (uint8_t)(bits >> 48), (uint8_t)(bits >> 56),
                     (uint8_t)reader_number(&links, 1)};
        is_sound = link.relation < RELATIONS;
        VEC_PUSH(a, &sketch.links, link);
    }
    if (!is_sound) database_fail(l, ERR_MALFORMED, "a function's record is damaged");
    sketch.need = sketch_need(&sketch.features);
    return sketch;
}

void database_spell_key(uint32_t key, char word[KEY_LETTERS]) {
    for (unsigned i = 0; i < KEY_LETTERS; i++, key >>= 5) word[i] = "abcdefghijklmnopqrstuvwxyz012345"[key & 31];
}

static const char *keys_of(Library *l, const Sketch *sketch) {
    Text words = {&l->scratch};
    VEC_EACH (feature, &sketch->features) {
        char word[KEY_LETTERS + 1] = {[KEY_LETTERS] = ' '};
        if (!feature->is_key) continue;
        database_spell_key(feature->hash, word);
        text_bytes(&words, word, sizeof word);
    }
    return text_string(&words);
}

static uint8_t *put_le(uint8_t *at, uint64_t value, unsigned bytes) {
    for (unsigned i = 0; i < bytes; i++) *at++ = (uint8_t)(value >> 8 * i);
    return at;
}

void database_write_sketch(Library *l, SketchId id, const Sketch *sketch) {
    size_t size = (size_t)sketch->features.count * FEATURE_BYTES + (size_t)sketch->links.count * LINK_BYTES;
    uint8_t *features = arena_reserve(&l->scratch, size + 1, 1), *at = features;
    VEC_EACH (feature, &sketch->features) {
        at = put_le(at, feature->hash, 4);
        *at++ = feature->presence;
        *at++ = feature->weight | (feature->is_key ? KEY_BIT : 0);
    }
    const uint8_t *links = at;
    VEC_EACH (link, &sketch->links) {
        at = put_le(put_le(at, link->function, 4), link->label, 2);
        *at++ = link->relation;
        *at++ = link->presence;
        *at++ = link->weight;
    }
    database_step(l, database_query(l, "INSERT INTO functions (id, " SKETCH_COLUMNS ") VALUES (?, ?, ?, ?, ?, ?, ?)",
                                    "iiisbbb", id, sketch->address, (int64_t)sketch->size, sketch->name, features,
                                    (int)(links - features), links, (int)(at - links), sketch->prototype.at,
                                    (int)sketch->prototype.count));
    database_step(l, database_query(l, "INSERT INTO keys (rowid, words) VALUES (?, ?)", "is", id, keys_of(l, sketch)));
}

void database_forget_keys(Library *l, SketchId id, const Sketch *sketch) {
    database_step(l, database_query(l, "INSERT INTO keys (keys, rowid, words) VALUES ('delete', ?, ?)", "is", id,
                                    keys_of(l, sketch)));
}
