#include "cgen/source_map.h"

void source_map_number_lines(SourceMap *map, const char *text) {
    LineOrigin *lines = map->lines.at;
    uint32_t line = 0, kept = 0;
    const char *at = text;
    for (uint32_t i = 0; i < map->lines.count; i++) {
        LineOrigin entry = lines[i];
        const char *end = text + entry.line;
        for (const char *next; at < end && (next = memchr(at, '\n', (size_t)(end - at))); line++) at = next + 1;
        /* They come in the order of the text, and a line has few origins. */
        uint32_t place = kept;
        while (place && lines[place - 1].line == line && lines[place - 1].origin > entry.origin) place--;
        if (place && lines[place - 1].line == line && lines[place - 1].origin == entry.origin) continue;
        for (uint32_t k = kept++; k > place; k--) lines[k] = lines[k - 1];
        lines[place] = (LineOrigin){line, entry.origin};
    }
    map->lines.count = kept;
}

static const char *copy_text(Arena *a, const char *text) { return arena_string(a, text, strlen(text)); }

SourceMap source_map_copy(Arena *a, const SourceMap *map) {
    SourceMap copy = {{COPY(a, map->lines.at, map->lines.count), map->lines.count, map->lines.count}};
    VEC_RESERVE(a, &copy.variables, map->variables.count);
    VEC_EACH (v, &map->variables)
        VEC_PUSH(a, &copy.variables, (MappedVariable){copy_text(a, v->name), copy_text(a, v->type), v->is_parameter});
    VEC_EACH (w, &map->warnings) VEC_PUSH(a, &copy.warnings, (Warning){w->kind, w->origin, copy_text(a, w->text)});
    return copy;
}
