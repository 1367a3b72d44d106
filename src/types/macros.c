#include "types/macros.h"

#include "base/text.h"

const LibraryMacro library_macros[LIBRARY_MACROS] = {
    {"gettext", "dcgettext", "0x5"},
    {"dgettext", "dcgettext", "xx5"},
    {"ngettext", "dcngettext", "0xxx5"},
    {"printf", "__printf_chk", "1."},
    {"fprintf", "__fprintf_chk", "x1."},
    {"sprintf", "__sprintf_chk", "x1-."},
    {"snprintf", "__snprintf_chk", "xx1-."},
    {"asprintf", "__asprintf_chk", "x1."},
    {"vfprintf", "__vfprintf_chk", "x1xx"},
    {"vsnprintf", "__vsnprintf_chk", "xx1-xx"},
    {"syslog", "__syslog_chk", "x1."},
    {"isblank", "__ctype_b_loc", .class = 1},
    {"iscntrl", "__ctype_b_loc", .class = 2},
    {"ispunct", "__ctype_b_loc", .class = 4},
    {"isalnum", "__ctype_b_loc", .class = 8},
    {"isupper", "__ctype_b_loc", .class = 0x100},
    {"islower", "__ctype_b_loc", .class = 0x200},
    {"isalpha", "__ctype_b_loc", .class = 0x400},
    {"isdigit", "__ctype_b_loc", .class = 0x800},
    {"isxdigit", "__ctype_b_loc", .class = 0x1000},
    {"isspace", "__ctype_b_loc", .class = 0x2000},
    {"isprint", "__ctype_b_loc", .class = 0x4000},
    {"isgraph", "__ctype_b_loc", .class = 0x8000},
    {"putc_unlocked", "__overflow",
     .definition =
         "#define putc_unlocked(c, file) ({ unsigned char c_ = (c); FILE *f_ = (file); \\\n"
         "    f_->_IO_write_ptr >= f_->_IO_write_end ? __overflow(f_, c_) : (*f_->_IO_write_ptr++ = c_, c_); })"},
    {"getc_unlocked", "__uflow",
     .definition = "#define getc_unlocked(file) ({ FILE *f_ = (file); \\\n"
                   "    f_->_IO_read_ptr >= f_->_IO_read_end ? __uflow(f_) : (unsigned char)*f_->_IO_read_ptr++; })"},
};

bool library_macros_have(const char *name) {
    for (size_t i = 0; i < LIBRARY_MACROS; i++)
        if (name[0] == library_macros[i].name[0] && strcmp(name, library_macros[i].name) == 0) return true;
    return false;
}

const char *library_macro_definition(Arena *a, const LibraryMacro *macro) {
    if (!macro->arguments)
        return arena_format(a, "#define %s(c) ((*%s())[c] & 0x%x)", macro->name, macro->function, macro->class);
    Text own = {a}, passed = {a};
    char letter = 'a';
    for (const char *c = macro->arguments; *c; c++) {
        bool is_own = *c == 'x' || *c == '.';
        const char *word = *c == '-' ? "-1" : arena_format(a, "%c", *c == 'x' ? letter++ : *c);
        if (is_own) text_format(&own, "%s%s", own.count ? ", " : "", *c == '.' ? "..." : word);
        text_format(&passed, "%s%s", passed.count ? ", " : "", *c == '.' ? "__VA_ARGS__" : word);
    }
    return arena_format(a, "#define %s(%s) %s(%s)", macro->name, text_string(&own), macro->function,
                        text_string(&passed));
}
