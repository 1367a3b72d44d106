#include "cgen/source_map.h"

static int compare_lines(const void *left, const void *right) {
    const LineOrigin *a = left, *b = right;
    return a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(a->origin, b->origin);
}

void source_map_number_lines(SourceMap *map, const char *text) {
    VEC_SORT(&map->lines, compare_lines);
    uint32_t offset = 0, line = 0, kept = 0;
    VEC_EACH (entry, &map->lines) {
        for (; offset < entry->line; offset++) line += text[offset] == '\n';
        LineOrigin numbered = {line, entry->origin};
        if (!kept || compare_lines(&map->lines.at[kept - 1], &numbered)) map->lines.at[kept++] = numbered;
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
