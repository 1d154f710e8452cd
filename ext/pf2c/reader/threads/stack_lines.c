#include "reader/threads/stack_lines.h"

#include <string.h>

#include "core/base/terminal.h"
#include "core/profile/names.h"
#include "core/profile/paths.h"

enum { INNER_NATIVE_FRAMES = 5, OUTER_NATIVE_FRAMES = 2, TOP_FRAMES = 3, APPLICATION_FRAMES = 8, NAMED_GEMS = 3 };
enum { INDENT = 4, GAP = 2, WIDEST_NAME = 56 };

typedef struct {
    uint32_t node;
    bool is_shown;
} level;

typedef PF2C_VECTOR(level) stack;

void pf2c_stack_lines_append_place(pf2c_buffer *out, const pf2c_page *page, uint32_t node) {
    const pf2c_node *place = pf2c_profile_node(page->profile, node);
    const char *file = pf2c_profile_text(page->profile, pf2c_profile_frame(page->profile, place->frame)->file);
    pf2c_buffer_append_text(out, file[0] ? pf2c_page_short_path(page, file)
                                         : pf2c_names_library(page->profile, place->frame));
    if (file[0] && place->line) pf2c_buffer_append_text(out, pf2c_words_format(":%u", (unsigned)place->line).text);
}

static bool is_among(const pf2c_node *place, const pf2c_node *places, size_t count) {
    for (size_t at = 0; at < count; at++) {
        if (places[at].frame == place->frame && places[at].line == place->line) return true;
    }
    return false;
}

/* A line that recurs is shown once. The frame that the innermost application line has called says what that line is
 * doing. */
static void choose(const pf2c_profile *profile, const pf2c_application *application, stack *levels) {
    level *items = levels->items;
    pf2c_node own_places[APPLICATION_FRAMES];
    size_t native = 0, own = 0;
    while (native < levels->count && pf2c_names_category(profile, items[native].node) == PF2C_CATEGORY_NATIVE) native++;
    for (size_t at = 0; at < levels->count; at++) {
        items[at].is_shown = at < INNER_NATIVE_FRAMES && at < native;
        items[at].is_shown |= at + OUTER_NATIVE_FRAMES >= native && at < native + TOP_FRAMES;
        const pf2c_node *place = pf2c_profile_node(profile, items[at].node);
        if (own == APPLICATION_FRAMES || !pf2c_application_has(application, items[at].node) ||
            is_among(place, own_places, own))
            continue;
        own_places[own++] = *place;
        items[at].is_shown = true;
        if (own == 1 && at > 0) items[at - 1].is_shown = true;
    }
    /* A line that stands for one frame saves nothing. */
    for (size_t at = 1; at < levels->count; at++)
        items[at].is_shown |= items[at - 1].is_shown && (at + 1 == levels->count || items[at + 1].is_shown);
}

static size_t write_cut(pf2c_page *page, pf2c_style style, const pf2c_buffer *raw, size_t width, pf2c_cut cut) {
    pf2c_buffer text = {0};
    pf2c_terminal_append_escaped(&text, (const char *)raw->bytes, raw->size);
    page->scratch.size = 0;
    size_t used =
        text.size ? pf2c_terminal_append_cut(&page->scratch, (const char *)text.bytes, text.size, width, cut) : 0;
    pf2c_page_styled(page, style, page->scratch.bytes, page->scratch.size);
    page->sink->failed |= text.failed || raw->failed;
    pf2c_buffer_free(&text);
    return used;
}

static size_t columns_of(const pf2c_page *page) {
    size_t width = page->options->width;
    if (!width) return SIZE_MAX;
    return width > INDENT + GAP + 2 ? width - INDENT - GAP : 2;
}

static void write_frame(pf2c_page *page, uint32_t node, bool is_own, size_t name_width) {
    pf2c_buffer name = {0}, place = {0};
    pf2c_buffer_append_text(&name, pf2c_names_frame(page->profile, pf2c_profile_node(page->profile, node)->frame));
    pf2c_stack_lines_append_place(&place, page, node);
    size_t columns = columns_of(page);
    pf2c_page_styled(page, is_own ? PF2C_STYLE_CYAN : PF2C_STYLE_PLAIN, is_own ? "  > " : "    ", INDENT);
    size_t used = write_cut(page, is_own ? PF2C_STYLE_CYAN : PF2C_STYLE_PLAIN, &name,
                            page->options->width && place.size ? name_width : columns, PF2C_CUT_MIDDLE);
    if (place.size) {
        pf2c_page_spaces(page, GAP + (used < name_width ? name_width - used : 0));
        write_cut(page, is_own ? PF2C_STYLE_CYAN : PF2C_STYLE_FAINT, &place, columns - name_width, PF2C_CUT_START);
    }
    pf2c_sink_text(page->sink, "\n");
    pf2c_buffer_free(&name);
    pf2c_buffer_free(&place);
}

/* Appends ", in activerecord, rack", for the innermost few gems. */
static void append_gems(pf2c_buffer *out, const pf2c_profile *profile, const level *levels, size_t count) {
    const char *names[NAMED_GEMS];
    size_t lengths[NAMED_GEMS], found = 0;
    for (size_t at = 0; at < count; at++) {
        const pf2c_frame *frame = pf2c_profile_frame(profile, pf2c_profile_node(profile, levels[at].node)->frame);
        size_t length = 0, known = 0;
        const char *gem = pf2c_paths_gem(pf2c_profile_text(profile, frame->file), &length);
        while (gem && known < found && (lengths[known] != length || memcmp(names[known], gem, length) != 0)) known++;
        if (!gem || known < found) continue;
        if (found == NAMED_GEMS) return pf2c_buffer_append_text(out, " and others");
        pf2c_buffer_append_text(out, found ? ", " : " in ");
        pf2c_buffer_append(out, gem, length);
        names[found] = gem;
        lengths[found++] = length;
    }
}

static void write_gap(pf2c_page *page, const level *levels, size_t count) {
    pf2c_buffer text = {0};
    pf2c_buffer_append_text(&text, "… ");
    pf2c_buffer_append_text(&text, pf2c_words_counted((int64_t)count, "frame").text);
    append_gems(&text, page->profile, levels, count);
    pf2c_page_spaces(page, INDENT);
    write_cut(page, PF2C_STYLE_FAINT, &text, columns_of(page), PF2C_CUT_END);
    pf2c_sink_text(page->sink, "\n");
    pf2c_buffer_free(&text);
}

static size_t name_width_of(const pf2c_page *page, const stack *levels) {
    size_t widest = 0, most = columns_of(page) / 2 < WIDEST_NAME ? columns_of(page) / 2 : WIDEST_NAME;
    for (size_t at = 0; at < levels->count; at++) {
        const char *name =
            pf2c_names_frame(page->profile, pf2c_profile_node(page->profile, levels->items[at].node)->frame);
        size_t width = levels->items[at].is_shown ? pf2c_terminal_width(name, strlen(name)) : 0;
        if (width > widest) widest = width;
    }
    return widest < most ? widest : most;
}

void pf2c_stack_lines_write(pf2c_page *page, const pf2c_application *application, uint32_t node, bool is_whole) {
    stack levels = {0};
    for (; node && !page->sink->failed; node = pf2c_profile_node(page->profile, node)->parent)
        page->sink->failed = !pf2c_vector_push(&levels, (level){node, true});
    if (!is_whole) choose(page->profile, application, &levels);
    size_t name_width = name_width_of(page, &levels);
    for (size_t at = 0, end = 1; at < levels.count; at = end++) {
        const level *first = &levels.items[at];
        while (!first->is_shown && end < levels.count && !levels.items[end].is_shown) end++;
        if (first->is_shown) write_frame(page, first->node, pf2c_application_has(application, first->node), name_width);
        if (!first->is_shown) write_gap(page, first, end - at);
    }
    pf2c_vector_free(&levels);
}
