#include "link/names.h"

#include "base/text.h"
#include "link/demangle.h"
#include "types/adopt.h"
#include "types/constants.h"
#include "types/macros.h"

enum { LONGEST_NAME = 200 };

/* Keywords of C and GNU C, macros that the compilers predefine, and what the C file itself defines. */
static const char reserved_words[] =
    " NULL FILE DIR VERSION_SCRIPT alignas alignof asm auto bool break case char const constexpr continue default do"
    " double else enum extern false float for goto i386 if inline int linux long main nullptr offsetof register"
    " restrict return short signed sizeof static static_assert struct switch thread_local true typedef typeof union"
    " unix unsigned va_arg va_copy va_end va_list va_start void volatile while defined _Alignas _Alignof _Atomic _Bool"
    " _Complex _Generic _Imaginary _Noreturn _Pragma _Static_assert _Thread_local _LP64 _ILP32 __asm __attribute"
    " __alignof __auto_type __const __float128 __i386 __amd64 __x86_64 __k8 __imag __inline __int128 __linux __real"
    " _WIN32 _WIN64 WIN32 WIN64 WINNT _X86_ __cdecl __stdcall __fastcall __thiscall __declspec _cdecl _stdcall"
    " _fastcall _thiscall __int64 __main __restrict __signed __thread __typeof __unix __volatile"
    " S_ISBLK S_ISCHR S_ISDIR S_ISFIFO S_ISLNK S_ISREG S_ISSOCK ";

static const char *const reserved_prefixes[] = {"__builtin_", "__sync_", "__atomic_", "__has_", "_mm",
                                                "__m64",      "__m128",  "__m256",    "_Float", "_Decimal"};

/* Functions that the compilers know, though the C library's table lacks them. */
static const char builtin_words[] = " alloca isinf isnan signbit ";

static bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool is_listed(const char *words, const char *name) {
    size_t length = strlen(name);
    for (const char *at = strstr(words, name); at; at = strstr(at + 1, name))
        if (at[-1] == ' ' && at[length] == ' ') return true;
    return false;
}

static bool ends_with(const char *name, const char *end) {
    size_t length = strlen(name);
    return length > strlen(end) && strcmp(name + length - strlen(end), end) == 0;
}

static bool has_reserved_prefix(const char *name) {
    for (size_t i = 0; name[0] == '_' && i < COUNT_OF(reserved_prefixes); i++)
        if (strncmp(name, reserved_prefixes[i], strlen(reserved_prefixes[i])) == 0) return true;
    return false;
}

/* The file's helpers and vector types end in the name of a type, as do min_u32, f64_as_i64 and u8x16. */
static bool is_helper_name(const char *name) {
    const char *last = strrchr(name, '_') ? strrchr(name, '_') + 1 : name;
    if (!last[0] || !strchr("iuf", last[0]) || !is_digit(last[1])) return strstr(name, "_as_ptr") != NULL;
    size_t digits = strspn(last + 1, "0123456789");
    return last[1 + digits] ? last[1 + digits] == 'x' && is_digit(last[2 + digits])
                            : last != name && is_listed(" 8 16 32 64 80 128 ", last + 1);
}

static bool is_reserved_everywhere(const char *name) {
    return is_listed(reserved_words, name) || (name[0] == '_' && ends_with(name, "__")) || is_helper_name(name) ||
           constants_has_name(name);
}

bool names_is_keyword(const char *name) { return is_reserved_everywhere(name) || ends_with(name, "_t"); }

static bool is_reserved(const Namer *namer, const char *name, NameKind kind) {
    if (names_is_keyword(name)) return true;
    if (kind == NAME_IMPORTED) return false;
    /* A compiler assumes what a function does from its name, and makes calls of its own to some. */
    return prototype_find(name, namer->image->word) || is_listed(builtin_words, name) || library_macros_have(name);
}

static const char *identifier_like(Arena *a, const char *wanted) {
    Text name = {.arena = a};
    if (!wanted[0] || is_digit(wanted[0])) text_char(&name, 'n');
    for (const char *c = wanted; *c && name.count < LONGEST_NAME; c += 1 + (c[0] == ':' && c[1] == ':'))
        text_bytes(&name, is_letter(*c) || is_digit(*c) ? c : "_", 1);
    return has_reserved_prefix(text_string(&name)) ? arena_format(a, "n%s", name.at) : name.at;
}

const char *names_identifier(Arena *a, const char *wanted) {
    const char *name = identifier_like(a, wanted);
    bool is_taken = is_reserved_everywhere(name) || strcmp(name, "errno") == 0;
    return is_taken ? arena_format(a, ends_with(name, "_") ? "%s1" : "%s_", name) : name;
}

bool namer_is_free(const Namer *namer, const char *name) {
    return !map_get(&namer->taken, hash_text(name)) && !map_get(&namer->linked, hash_text(name)) &&
           !prototype_find(name, namer->image->word);
}

const char *namer_claim(Namer *namer, const char *wanted, NameKind kind) {
    Arena *a = namer->arena;
    const char *plain = demangle(a, wanted);
    const char *stem = identifier_like(a, plain ? plain : wanted), *name = stem;
    if (is_reserved(namer, stem, kind)) name = arena_format(a, ends_with(stem, "_") ? "%s1" : "%s_", stem);
    bool owns_linker_name = kind != NAME_LOCAL && strcmp(name, wanted) == 0;
    uint64_t stem_hash = hash_text(stem), hash = hash_text(name);
    while (map_get(&namer->taken, hash) || map_get(namer->type_names, hash) ||
           (!owns_linker_name && map_get(&namer->linked, hash))) {
        uint32_t suffix = MAX(map_get(&namer->taken, stem_hash), 1) + 1;
        map_put(a, &namer->taken, stem_hash, suffix);
        name = arena_format(a, "%s_%u", stem, suffix);
        hash = hash_text(name);
        owns_linker_name = false;
    }
    map_put(a, &namer->taken, hash, 1);
    return name;
}

Namer namer_open(Arena *a, const Image *image, const Facts *facts) {
    Namer namer = {a, image, .type_names = &facts->declared.type_names};
    map_reserve(a, &namer.taken, facts->functions.count);
    VEC_EACH (import, &image->imports) map_put(a, &namer.linked, hash_text(import->name), 1);
    VEC_EACH (symbol, &image->symbols)
        if (symbol->exported) map_put(a, &namer.linked, hash_text(symbol->name), 1);
    VEC_EACH (function, &facts->functions)
        if (function->name) map_put(a, &namer.taken, hash_text(function->name), 1);
    return namer;
}

bool names_is_export(const Symbol *symbol) {
    static const char from_linker[] = " _init _fini _start _end _edata _etext __bss_start __data_start data_start"
                                      " _IO_stdin_used _fp_hw __dso_handle __libc_csu_init __libc_csu_fini ";
    return symbol->exported && symbol->name[0] && (strchr(symbol->name, ' ') || !is_listed(from_linker, symbol->name));
}

const Symbol *names_export(const Image *image, uint64_t address, bool is_thread) {
    const Symbol *best = NULL;
    for (uint32_t i = FIRST_AT_LEAST(&image->symbols, address, address);
         i < image->symbols.count && image->symbols.at[i].address == address; i++) {
        const Symbol *symbol = &image->symbols.at[i];
        if (!names_is_export(symbol) || symbol->hidden_version || symbol->kind == SYMBOL_IFUNC ||
            (symbol->kind == SYMBOL_THREAD_DATA) != is_thread)
            continue;
        if (!best || (best->name[0] == '_' && symbol->name[0] != '_')) best = symbol;
    }
    return best;
}

static const char *local_name(Namer *namer, const Facts *facts, const FunctionFacts *function) {
    const Declaration *declaration = declared_find(&facts->declared, function->address);
    if (declaration && declaration->name) return namer_claim(namer, declaration->name, NAME_LOCAL);
    const Symbol *symbol = image_symbol(namer->image, function->address);
    if (symbol && symbol->name[0] && symbol->kind != SYMBOL_THREAD_DATA) {
        const char *name =
            symbol->kind == SYMBOL_IFUNC ? arena_format(namer->arena, "%s_resolver", symbol->name) : symbol->name;
        return namer_claim(namer, name, NAME_LOCAL);
    }
    return namer_claim(namer, arena_format(namer->arena, "sub_%llx", (unsigned long long)function->address),
                       NAME_LOCAL);
}

static uint32_t macros_of(const Namer *namer, const FunctionFacts *import) {
    uint32_t macros = 0;
    for (uint32_t i = 0; import->prototype && i < LIBRARY_MACROS; i++) {
        const LibraryMacro *macro = &library_macros[i];
        if (strcmp(macro->function, import->name) == 0 && !map_get(&namer->linked, hash_text(macro->name)))
            macros |= 1U << i;
    }
    return macros;
}

void names_assign(Arena *a, const Image *image, Facts *facts) {
    VEC_EACH (function, &facts->functions) function->name = NULL;
    Namer namer = namer_open(a, image, facts);
    adopt_declarations(&namer, facts);
    bool has_main = false;
    VEC_EACH (function, &facts->functions) {
        const Import *import = function->shape ? NULL : image_import(image, function->address);
        const Symbol *export = function->shape ? names_export(image, function->address, false) : NULL;
        if (import) {
            const Declaration *declaration = declared_find(&facts->declared, function->address);
            bool is_renamed = declaration && declaration->name && strcmp(declaration->name, import->name) != 0;
            function->name = namer_claim(&namer, is_renamed ? declaration->name : import->name,
                                         is_renamed ? NAME_LOCAL : NAME_IMPORTED);
            function->macros = macros_of(&namer, function);
        } else if (function->shape && function->shape->role == ROLE_MAIN && !has_main) {
            function->name = "main";
            has_main = true;
        } else if (export) {
            const Declaration *declaration = declared_find(&facts->declared, function->address);
            bool is_renamed = declaration && declaration->name && strcmp(declaration->name, export->name) != 0;
            if (!is_renamed) function->name = namer_claim(&namer, export->name, NAME_EXPORTED);
        }
    }
    VEC_EACH (function, &facts->functions) {
        if (function->name) continue;
        bool is_stub = function->shape && function->shape->role == ROLE_STUB;
        const Import *import = is_stub ? image_import(image, function->shape->forwards_to) : NULL;
        function->name = import ? namer_claim(&namer, arena_format(a, "%s_stub", import->name), NAME_LOCAL)
                                : local_name(&namer, facts, function);
    }
}
