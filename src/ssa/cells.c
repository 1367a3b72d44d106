#include "ssa/cells.h"

#include "ssa/compare.h"

enum { PAGE_BYTES = COMPARED_AT_ONCE, GROUP_PAGES = 16 };

typedef struct {
    uint32_t edition;
    CellByte bytes[PAGE_BYTES + 1]; /* the last is always 0 */
} Page;

typedef struct {
    uint32_t edition;
    Page *pages[GROUP_PAGES];
} Group;

struct CellRoot {
    uint32_t edition, count;
    Group *groups[];
};

static const Page empty_page;
static const Group empty_group;

static int32_t page_start(int32_t offset) { return offset & -PAGE_BYTES; }

static const Group *group_at(Cells cells, uint32_t index) {
    return cells.root && index < cells.root->count && cells.root->groups[index] ? cells.root->groups[index]
                                                                                : &empty_group;
}

static const Page *page_in(const Group *group, uint32_t index) {
    return group->pages[index] ? group->pages[index] : &empty_page;
}

static const Page *page_at(Cells cells, uint32_t number) {
    return page_in(group_at(cells, number / GROUP_PAGES), number % GROUP_PAGES);
}

void cells_read(const CellSpace *space, Cells cells, int32_t offset, unsigned size, CellByte *bytes) {
    for (unsigned done = 0; done < size;) {
        int32_t at = offset + (int32_t)done;
        uint32_t number = map_get(&space->page_numbers, (uint32_t)page_start(at));
        const Page *page = number ? page_at(cells, number - 1) : &empty_page;
        for (int32_t i = at - page_start(at); i < PAGE_BYTES && done < size; i++) bytes[done++] = page->bytes[i];
    }
}

static Page *writable_page(CellSpace *space, Cells *cells, uint32_t number) {
    uint32_t index = number / GROUP_PAGES, count = cells->root ? cells->root->count : 0;
    if (index >= count || cells->root->edition != space->edition) {
        CellRoot *root = arena_alloc(space->arena, 1, sizeof *root + MAX(count, index + 1) * sizeof(Group *));
        *root = (CellRoot){space->edition, MAX(count, index + 1)};
        for (uint32_t i = 0; i < count; i++) root->groups[i] = cells->root->groups[i];
        cells->root = root;
    }
    Group **group = &cells->root->groups[index];
    if (!*group || (*group)->edition != space->edition) {
        *group = arena_copy(space->arena, group_at(*cells, index), 1, sizeof(Group));
        (*group)->edition = space->edition;
    }
    Page **page = &(*group)->pages[number % GROUP_PAGES];
    if (!*page || (*page)->edition != space->edition) {
        *page = arena_copy(space->arena, page_in(*group, number % GROUP_PAGES), 1, sizeof(Page));
        (*page)->edition = space->edition;
    }
    return *page;
}

void cells_write(CellSpace *space, Cells *cells, int32_t offset, unsigned size, Ref value) {
    for (unsigned done = 0; done < size;) {
        int32_t at = offset + (int32_t)done, start = page_start(at);
        uint32_t number = map_get(&space->page_numbers, (uint32_t)start);
        if (!number) {
            VEC_PUSH(space->arena, &space->pages, (CellPage){start});
            map_put(space->arena, &space->page_numbers, (uint32_t)start, number = space->pages.count);
        }
        Page *page = writable_page(space, cells, number - 1);
        for (int32_t i = at - start; i < PAGE_BYTES && done < size; i++, done++)
            page->bytes[i] = value ? value << CELL_BYTE_BITS | done : 0;
    }
}

static uint32_t value_starts(const Page *page) {
    uint32_t later = 0;
    for (unsigned i = 0; i < PAGE_BYTES; i++) {
        CellByte before = page->bytes[i], byte = page->bytes[i + 1];
        later |= bit_of[i] & -(uint32_t)((byte | before) != 0) &
                 (-(uint32_t)(byte != before + 1) | -(uint32_t)!cell_index(byte));
    }
    return later << 1 | (page->bytes[0] && !cell_index(page->bytes[0]));
}

static void compare_pages(CellSpace *space, uint32_t number, const Page *x, const Page *y) {
    uint32_t differing = differences(x->bytes, y->bytes);
    if (!differing) return;
    CellPage *page = &space->pages.at[number];
    if (!page->differing) {
        VEC_PUSH(space->arena, &space->compared, number);
        page->starts = value_starts(x);
    }
    page->differing |= differing;
    page->starts |= value_starts(y);
}

void cells_compare(CellSpace *space, Cells x, Cells y) {
    for (uint32_t index = 0; x.root != y.root && index * GROUP_PAGES < space->pages.count; index++) {
        const Group *first = group_at(x, index), *second = group_at(y, index);
        uint32_t pages = first == second ? 0 : MIN(space->pages.count - index * GROUP_PAGES, GROUP_PAGES);
        for (uint32_t i = 0; i < pages; i++)
            if (first->pages[i] != second->pages[i])
                compare_pages(space, index * GROUP_PAGES + i, page_in(first, i), page_in(second, i));
    }
}

static void give_run(int32_t offset, unsigned length, CellRun *each, void *context) {
    while (length) {
        unsigned size = MIN(length, LARGEST_CELL);
        if (size != 10 && !is_power_of_two(size))
            size = (unsigned)bit_at(MIN(bit_length(size) - 1, trailing_zeros((uint32_t)offset)));
        each(context, offset, size);
        offset += (int32_t)size;
        length -= size;
    }
}

static int by_page_offset(const void *x, const void *y, void *space) {
    const CellPage *pages = ((const CellSpace *)space)->pages.at;
    return COMPARE(pages[*(const uint32_t *)x].offset, pages[*(const uint32_t *)y].offset);
}

void cells_take_differences(CellSpace *space, Cells cells, CellFilter *is_settled, CellRun *each, void *context) {
    if (space->compared.count > 1)
        qsort_r(space->compared.at, space->compared.count, sizeof(uint32_t), by_page_offset, space);
    int32_t start = 0;
    unsigned length = 0;
    VEC_EACH (number, &space->compared) {
        CellPage page = space->pages.at[*number];
        space->pages.at[*number].differing = 0;
        for (uint32_t left = page.differing; left; left &= left - 1) {
            unsigned i = trailing_zeros(left);
            if (is_settled(context, page_at(cells, *number)->bytes[i])) continue;
            if (page.offset + (int32_t)i != start + (int32_t)length || page.starts >> i & 1) {
                give_run(start, length, each, context);
                start = page.offset + (int32_t)i;
                length = 0;
            }
            length++;
        }
    }
    give_run(start, length, each, context);
    space->compared.count = 0;
}
