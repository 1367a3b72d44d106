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

bool library_returns_first(const Signature *signature) {
    static const char *const names[] = {"memcpy", "memmove", "memset", "strcpy", "strncpy", "strcat", "strncat", NULL};
    for (const char *const *each = names; *each && signature->prototype && signature->param_count; each++)
        if (strcmp(signature->prototype->name, *each) == 0) return true;
    return false;
}
