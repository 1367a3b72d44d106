/* library.h: the sketches of many files, in one SQLite database. docs/matching.md describes the format.
 * Each file goes in or out in one transaction, and readers see the last one committed. The database may be hostile.
 * Fails: every call but the last two raises its errors, with the message in `error`; call library_settle afterwards. */
#pragma once
#include "match/align.h"

enum { LIBRARY_FORMAT = 1, LIBRARY_STATEMENTS = 16, CONTENT_HASH_BYTES = 16 };

typedef struct {
    uint32_t number;
    const char *path;
    uint8_t content_hash[CONTENT_HASH_BYTES];
    uint32_t function_count;
    uint32_t feature_version, without;
} LibraryFile;

typedef VEC(LibraryFile) LibraryFileVec;

/* Start from a zeroed one. */
typedef struct {
    struct sqlite3 *db;
    struct {
        const char *sql;
        struct sqlite3_stmt *prepared;
    } statements[LIBRARY_STATEMENTS];
    Arena scratch;
    Map searchable; /* the number of each file that library_collection offers -> its size */
    char error[256];
} Library;

void library_open(Library *l, const char *path, bool may_create);
LibraryFileVec library_files(Library *l, Arena *a); /* in the order that they were added */

/* The record for an image, with today's feature version, and whether the library has just that already. */
LibraryFile library_file_of(const Image *image, unsigned without);
bool library_has(Library *l, const LibraryFile *file);

/* These replace a file with the same contents whose features were taken another way, and give how many they add. */
uint32_t library_add(Library *l, LibraryFile file, const Profile *profile);
uint32_t library_merge(Library *l, Library *other);

uint32_t library_remove(Library *l, const char *path); /* gives how many files had that path */

/* Whether the file's features can be compared with a query's. */
bool library_file_suits(const LibraryFile *file, unsigned without);
/* The suitable files as they are now, until library_settle. `files` gets all of them. */
Collection library_collection(Library *l, Arena *a, unsigned without, LibraryFileVec *files);

void library_settle(Library *l); /* ends any transaction, undoing what it has not committed */
void library_close(Library *l);
