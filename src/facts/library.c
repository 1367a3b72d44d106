#include "facts/library.h"

#include <string.h>

const LibraryReader library_readers[] = {
    {"__ctype_b_loc", "", GIVES_CONSTANT},
    {"__ctype_get_mb_cur_max", "", GIVES_SIZE},
    {"__ctype_tolower_loc", "", GIVES_CONSTANT},
    {"__ctype_toupper_loc", "", GIVES_CONSTANT},
    {"__errno_location", "", GIVES_CONSTANT},
    {"bcmp", "mmn", GIVES_INT},
    {"memchr", "min", GIVES_PLACE},
    {"memcmp", "mmn", GIVES_INT},
    {"strcasecmp", "ss", GIVES_INT},
    {"strchr", "si", GIVES_PLACE},
    {"strcmp", "ss", GIVES_INT},
    {"strcspn", "ss", GIVES_SIZE},
    {"strlen", "s", GIVES_SIZE},
    {"strncasecmp", "ssn", GIVES_INT},
    {"strncmp", "ssn", GIVES_INT},
    {"strnlen", "sn", GIVES_SIZE},
    {"strpbrk", "ss", GIVES_PLACE},
    {"strrchr", "si", GIVES_PLACE},
    {"strspn", "ss", GIVES_SIZE},
    {"strstr", "ss", GIVES_PLACE},
    {"wcslen", "m", GIVES_SIZE},
    {NULL},
};

const LibraryReader *library_reader(const char *name) {
    for (const LibraryReader *reader = library_readers; reader->name; reader++)
        if (name[0] == reader->name[0] && strcmp(name, reader->name) == 0) return reader;
    return NULL;
}

bool library_keeps_memory(const char *name) {
    static const char *const names[] = {"dcgettext", "dcngettext", "dgettext",  "getegid",   "getenv",   "geteuid",
                                        "getgid",    "getpid",     "gettext",   "getuid",    "iswalnum", "iswalpha",
                                        "iswcntrl",  "iswlower",   "iswprint",  "iswspace",  "iswupper", "mbsinit",
                                        "memrchr",   "ngettext",   "rawmemchr", "strchrnul", "tolower",  "toupper",
                                        "towlower",  "towupper",   "wcwidth",   NULL};
    for (const char *const *each = names; *each && **each <= name[0]; each++)
        if (**each == name[0] && strcmp(name, *each) == 0) return true;
    return false;
}

static bool is_among(const Signature *signature, const char *const *names) {
    const char *name = signature && signature->prototype ? signature->prototype->name : NULL;
    for (; name && *names; names++)
        if (**names == name[0] && strcmp(name, *names) == 0) return true;
    return false;
}

bool library_returns_first(const Signature *signature) {
    static const char *const names[] = {"memcpy", "memmove", "memset", "strcpy", "strncpy", "strcat", "strncat", NULL};
    return is_among(signature, names) && signature->param_count;
}

uint32_t library_translated_argument(const Signature *signature) {
    static const struct {
        const char *name;
        uint32_t original;
    } translators[] = {{"gettext", 1},  {"dgettext", 2},  {"dcgettext", 2},
                       {"ngettext", 2}, {"dngettext", 3}, {"dcngettext", 3}};
    for (size_t i = 0; signature && signature->prototype && i < COUNT_OF(translators); i++)
        if (strcmp(signature->prototype->name, translators[i].name) == 0) return translators[i].original;
    return 0;
}

bool library_gives_character(const Signature *signature) {
    static const char *const names[] = {"getc",
                                        "fgetc",
                                        "getchar",
                                        "getc_unlocked",
                                        "fgetc_unlocked",
                                        "getchar_unlocked",
                                        "_IO_getc",
                                        "__uflow",
                                        "getopt",
                                        "getopt_long",
                                        "tolower",
                                        "toupper",
                                        "getwc",
                                        "fgetwc",
                                        "towlower",
                                        "towupper",
                                        NULL};
    return is_among(signature, names);
}
