#include "engine/recognised.h"

#include "facts/data.h"
#include "facts/windows_prototypes.h"

static Shape *shape_at(const Program *p, uint64_t address) {
    uint32_t index = FIRST_AT_LEAST(&p->shapes, address, address);
    return index < p->shapes.count && p->shapes.at[index].address == address ? &p->shapes.at[index] : NULL;
}

static uint64_t end_of_addresses(const Image *image) {
    uint64_t end = image->imports.count ? VEC_LAST(&image->imports).address + VEC_LAST(&image->imports).size : 0;
    VEC_EACH (segment, &image->segments) end = MAX(end, segment->address + segment->size);
    return end;
}

void recognised_import(Program *p) {
    if (!p->options.hides_recognised) return;
    Image *image = &p->image;
    PlatformLibrary library = {&p->arena, image->platform, image->word};
    uint64_t address = end_of_addresses(image);
    image->imports.cap = image->imports.count; /* so that it grows elsewhere: other programs share this image's lists */
    VEC_EACH (known, &p->options.recognised) {
        Shape *shape = shape_at(p, known->address);
        if (!shape || shape->role != ROLE_ORDINARY || !known->name || !platform_prototype(&library, known->name) ||
            address + image->word - image->base > UINT32_MAX)
            continue;
        shape->role = ROLE_STUB;
        shape->forwards_to = address += image->word;
        VEC_PUSH(&p->arena, &image->imports, (Import){known->name, .address = address, .kind = SYMBOL_FUNCTION});
    }
}

void recognised_declare(Program *p) {
    PlatformLibrary library = {&p->arena, p->image.platform, p->image.word};
    VEC_EACH (known, &p->options.recognised) {
        const Shape *shape = shape_at(p, known->address);
        if (!shape || shape->role == ROLE_STUB) continue;
        FunctionFacts *function = &p->facts.functions.at[shape - p->shapes.at];
        function->is_hidden = p->options.hides_recognised;
        if (!known->name || shape->role == ROLE_MAIN) continue;
        const Prototype *standard = platform_prototype(&library, known->name);
        const CType *type = known->type ? known->type : standard ? standard->type : NULL;
        const char *name = function->is_resolver ? arena_format(&p->arena, "%s_resolver", known->name) : known->name;
        declared_add(&p->arena, &p->facts.declared,
                     (Declaration){known->address, image_symbol(&p->image, known->address) ? NULL : name,
                                   function->is_resolver ? NULL : type});
    }
}
