#include "types/evidence.h"

#include <string.h>

enum { LONGEST_NAME = 14 };

const char evidence_error_name[] = "error_code";

static const char *look_up(const char *const (*pairs)[2], size_t count, const char *key) {
    for (size_t i = 0; i < count; i++)
        if (key[0] == pairs[i][0][0] && strcmp(key, pairs[i][0]) == 0) return pairs[i][1];
    return NULL;
}

const char *evidence_parameter_name(const Prototype *prototype, uint32_t index) {
    static const char *const better[][2] = {{"file", "path"},
                                            {"filename", "path"},
                                            {"stream", "file"},
                                            {"dirp", "dir"},
                                            {"fildes", "fd"},
                                            {"fmt", "format"},
                                            {"nbytes", "size"},
                                            {"nmemb", "count"},
                                            {"oflag", "flags"},
                                            {"modes", "mode"},
                                            {"nptr", "text"},
                                            {"msgid", "message"},
                                            {"errnum", evidence_error_name},
                                            {"sig", "signo"},
                                            {"inline", ""},
                                            {"default", ""},
                                            {"register", ""},
                                            {"long", ""},
                                            {"short", ""},
                                            {"unix", ""},
                                            {"errno", ""},
                                            {"char", ""},
                                            {"int", ""},
                                            {"signed", ""},
                                            {"asm", ""}};
    const CType *type = prototype && index < prototype->type->count ? prototype->type->members[index].type : NULL;
    const char *name = type ? prototype->type->members[index].name : NULL;
    if (!name || (type->kind == CTYPE_POINTER && type->target->kind == CTYPE_VOID)) return NULL;
    name += strspn(name, "_");
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz_");
    if (!length || name[length] || length > LONGEST_NAME || (length > 2 && !strcmp(name + length - 2, "_t")))
        return NULL;
    const char *replacement = look_up(better, COUNT_OF(better), name);
    return !replacement ? name : *replacement ? replacement : NULL;
}

const char *evidence_result_name(const Prototype *prototype) {
    static const char *const names[][2] = {
        {"open", "fd"},         {"open64", "fd"},      {"openat", "fd"},       {"creat", "fd"},
        {"socket", "fd"},       {"accept", "fd"},      {"dup", "fd"},          {"fileno", "fd"},
        {"mkstemp", "fd"},      {"dirfd", "fd"},       {"fopen", "file"},      {"fopen64", "file"},
        {"fdopen", "file"},     {"popen", "file"},     {"opendir", "dir"},     {"readdir", "entry"},
        {"readdir64", "entry"}, {"strlen", "len"},     {"strnlen", "len"},     {"wcslen", "len"},
        {"fork", "pid"},        {"getpid", "pid"},     {"waitpid", "pid"},     {"getc", "c"},
        {"fgetc", "c"},         {"getchar", "c"},      {"getopt", "option"},   {"getopt_long", "option"},
        {"time", "now"},        {"read", "count"},     {"write", "count"},     {"fread", "count"},
        {"getuid", "uid"},      {"geteuid", "uid"},    {"getgid", "gid"},      {"getegid", "gid"},
        {"lseek", "offset"},    {"lseek64", "offset"}, {"ftell", "offset"},    {"getenv", "value"},
        {"strdup", "copy"},     {"dlopen", "library"}, {"gettext", "message"}, {"dcgettext", "message"},
        {"strerror", "message"}};
    return prototype ? look_up(names, COUNT_OF(names), prototype->name) : NULL;
}

bool evidence_is_telling(const char *name) {
    static const char *const telling[] = {"fd",    "path", "file", "dir",  "format", "size",  "len",
                                          "pid",   "uid",  "gid",  "mode", "signo",  "mutex", evidence_error_name,
                                          "whence"};
    for (size_t i = 0; name && i < COUNT_OF(telling); i++)
        if (name[0] == telling[i][0] && strcmp(name, telling[i]) == 0) return true;
    return false;
}
