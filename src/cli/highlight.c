/* Colour for results on a terminal. It only adds escape sequences: without them the text is the same. */
#include "cli.h"

#include <ctype.h>
#include <string.h>

#define COMMENT "90"
#define STRING "32"
#define NUMBER "36"
#define KEYWORD "35"
#define TYPE "33"

static const char *const keywords[] = {"break", "case", "continue", "default", "do",     "else",   "extern",  "for",
                                       "goto",  "if",   "return",   "sizeof",  "static", "switch", "typedef", "while"};
static const char *const types[] = {"bool",  "char",   "const",  "double", "enum",     "float", "int",     "long",
                                    "short", "signed", "struct", "union",  "unsigned", "void",  "volatile"};

typedef struct {
    size_t length;
    const char *colour; /* or NULL */
} Token;

static bool is_among(const char *word, size_t length, const char *const *list, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!strncmp(word, list[i], length) && !list[i][length]) return true;
    return false;
}

static Token word_at(const char *text, Syntax syntax) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_') length++;
    if (!length) return (Token){1};
    if (syntax == SYNTAX_PLAIN) return (Token){length, strncmp(text, "0x", 2) ? NULL : NUMBER};
    if (isdigit((unsigned char)*text)) return (Token){length, NUMBER};
    if (syntax == SYNTAX_ASSEMBLY)
        return (Token){length, text[length] == ':' && isspace((unsigned char)text[length + 1]) ? TYPE : NULL};
    if (is_among(text, length, keywords, LENGTH(keywords))) return (Token){length, KEYWORD};
    bool is_type = is_among(text, length, types, LENGTH(types)) || (length > 2 && !strncmp(text + length - 2, "_t", 2));
    return (Token){length, is_type ? TYPE : NULL};
}

static Token quotation_at(const char *text) {
    size_t length = 1;
    while (text[length] && text[length] != '\n' && text[length] != *text)
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    return (Token){length + (text[length] == *text), STRING};
}

static Token token_at(const char *text, Syntax syntax) {
    if (syntax == SYNTAX_ASSEMBLY && *text == ';') return (Token){strcspn(text, "\n"), STRING};
    if (syntax != SYNTAX_C) return word_at(text, syntax);
    if (*text == '"' || *text == '\'') return quotation_at(text);
    if (*text == '#') return (Token){strcspn(text, " \n"), KEYWORD};
    if (!strncmp(text, "//", 2)) return (Token){strcspn(text, "\n"), COMMENT};
    if (strncmp(text, "/*", 2)) return word_at(text, syntax);
    const char *end = strstr(text + 2, "*/");
    return (Token){end ? (size_t)(end + 2 - text) : strlen(text), COMMENT};
}

void highlight(FILE *out, const char *text, Syntax syntax) {
    while (*text) {
        Token token = token_at(text, syntax);
        if (token.colour) fprintf(out, "\033[%sm", token.colour);
        fwrite(text, 1, token.length, out);
        if (token.colour) fputs("\033[0m", out);
        text += token.length;
    }
}
