#include "core/diff/pairing.h"

#include <stdlib.h>
#include <string.h>

#include "core/diff/line_matching.h"
#include "core/profile/names.h"

/* A frame that weighs something, and is compared by itself. */
typedef struct {
    const pf2c_profile *profile;
    const char *name;
    const char *path;
    uint32_t side;
    uint32_t frame;
    uint32_t line;
    double samples;
} entry;

/* Entries that lie together once sorted: those of one name, or of one name in one file of one profile. */
typedef struct {
    const entry *items;
    size_t count;
} run;

typedef PF2C_VECTOR(entry) entry_list;
typedef PF2C_VECTOR(run) run_list;

static bool has_blocks_in_methods(const pf2c_profile *profile) {
    for (uint32_t id = 0; id < profile->frames.count; id++) {
        if (pf2c_profile_frame(profile, id)->method) return true;
    }
    return false;
}

static bool runs_under(const pf2c_profile *profile, uint32_t node, uint32_t method) {
    while (node != 0 && pf2c_profile_node(profile, node)->frame != method)
        node = pf2c_profile_node(profile, node)->parent;
    return node != 0;
}

/* By frame, the frame that it is compared as. A block that runs while its method does is part of that method. One that
 * is stored and called later, such as a task or a route, stands alone. */
static uint32_t *fold_blocks(const pf2c_profile *profile, bool folds_all) {
    uint32_t *counts_as = pf2c_memory_zeroed(profile->frames.count, sizeof *counts_as);
    for (uint32_t id = 0; counts_as && id < profile->frames.count; id++) counts_as[id] = id;
    for (uint32_t id = 1; counts_as && id < profile->nodes.count; id++) {
        uint32_t frame = pf2c_profile_node(profile, id)->frame, method = pf2c_names_method(profile, frame);
        if (counts_as[frame] != method && (folds_all || runs_under(profile, id, method))) counts_as[frame] = method;
    }
    return counts_as;
}

static bool add_entries(entry_list *entries, uint32_t side, const pf2c_aggregate *aggregate,
                        const uint32_t *counts_as) {
    const pf2c_profile *profile = aggregate->selection->profile;
    double *weights = pf2c_memory_zeroed(profile->frames.count, sizeof *weights);
    for (uint32_t id = 0; weights && id < profile->nodes.count; id++) {
        const pf2c_cost *cost = &aggregate->nodes[id];
        weights[counts_as[pf2c_profile_node(profile, id)->frame]] += (double)(id ? cost->total : cost->self);
    }
    bool fits = weights != NULL;
    for (uint32_t id = 0; fits && id < profile->frames.count; id++) {
        if (weights[id] == 0) continue;
        const pf2c_frame *frame = pf2c_profile_frame(profile, id);
        double samples = weights[id] * (double)aggregate->samples / (double)aggregate->total;
        entry own = {profile,
                     pf2c_names_frame(profile, id),
                     pf2c_profile_text(profile, frame->file),
                     side,
                     id,
                     frame->first_line,
                     samples};
        fits = pf2c_vector_push(entries, own);
    }
    pf2c_memory_free(weights);
    return fits;
}

/* Minitest numbers the examples of a spec, as in test_0007_adds, so a new one renames all that follow it. */
static bool starts_with_number(const char *text) {
    return strncmp(text, "test_", strlen("test_")) == 0 &&
           strspn(text + strlen("test_"), "0123456789") == strlen("0007");
}

static int compare_names(const char *left, const char *right) {
    enum { NUMBERED = sizeof "test_0007" - 1 };
    while (*left && *left == *right) {
        bool is_numbered = starts_with_number(left);
        if (is_numbered != starts_with_number(right)) return is_numbered ? -1 : 1;
        left += is_numbered ? NUMBERED : 1;
        right += is_numbered ? NUMBERED : 1;
    }
    return (unsigned char)*left - (unsigned char)*right;
}

/* Paths are read from their ends, so that those which differ only in their checkout sort together. Also counts the
 * whole names, of the file and its folders, that the two end with. */
static int compare_endings(const char *left, const char *right, size_t *shared) {
    size_t left_end = strlen(left), right_end = strlen(right);
    for (*shared = 0;; left_end--, right_end--) {
        int left_byte = left_end ? (unsigned char)left[left_end - 1] : '/';
        int right_byte = right_end ? (unsigned char)right[right_end - 1] : '/';
        if (left_byte != right_byte) return left_byte - right_byte;
        *shared += left_byte == '/';
        if (!left_end || !right_end) return (left_end > 0) - (right_end > 0);
    }
}

static int lower_first(uint32_t left, uint32_t right) {
    return (left > right) - (left < right);
}

static int by_name_and_place(const void *left_entry, const void *right_entry) {
    const entry *left = left_entry, *right = right_entry;
    size_t shared = 0;
    int order = compare_names(left->name, right->name);
    if (order == 0) order = compare_endings(left->path, right->path, &shared);
    if (order == 0) order = lower_first(left->side, right->side);
    if (order == 0) order = lower_first(left->line, right->line);
    return order ? order : lower_first(left->frame, right->frame);
}

static bool is_in_same_file(const entry *left, const entry *right) {
    return left->side == right->side && strcmp(left->path, right->path) == 0;
}

static bool is_template(const char *path) {
    static const char *const extensions[] = {".erb", ".haml", ".slim", ".builder", ".jbuilder"};
    const char *extension = strrchr(path, '.');
    for (size_t at = 0; extension && at < PF2C_COUNT_OF(extensions); at++) {
        if (strcmp(extension, extensions[at]) == 0) return true;
    }
    return false;
}

/* Blocks; what every file has, such as <top (required)>; templates that one method evaluates; the methods that a
 * DSL makes under one name, such as Sinatra's filters; and those of anonymous classes, whose names have no owner. */
static bool shares_name(run named) {
    const char *name = named.items->name;
    if (strcmp(name, "<main>") == 0 || !pf2c_names_has_source(named.items->profile, named.items->frame)) return false;
    if (name[0] == '<' || strcmp(name, PF2C_FRAME_LOAD) == 0) return true;
    pf2c_label_prefix prefix = pf2c_names_parse_label(name, strlen(name));
    if (prefix.block_depth || prefix.clauses_length) return true;
    size_t counts[PF2C_SIDES] = {0};
    for (const entry *own = named.items; own < named.items + named.count; own++) {
        if (is_template(own->path) || (own > named.items && is_in_same_file(own - 1, own))) return true;
        if (++counts[own->side] > 1 && !strpbrk(name, "#.")) return true;
    }
    return false;
}

/* Makes the entry's frame one of code number `id`, or of a new code if that is PF2C_NO_ID. Gives that number, or
 * PF2C_NO_ID when memory runs out. */
static uint32_t join(pf2c_pairing *pairing, const entry *own, uint32_t id, bool is_shared) {
    pf2c_paired_code code = {own->profile, own->frame, is_shared};
    if (id == PF2C_NO_ID) {
        if (!pf2c_vector_push(&pairing->codes, code)) return PF2C_NO_ID;
        id = (uint32_t)pairing->codes.count - 1;
    }
    if (own->side == PF2C_AFTER) pairing->codes.items[id] = code;
    return pairing->code_of[own->side][own->frame] = id;
}

static const uint8_t *digest_of(const entry *own) {
    uint32_t file = pf2c_profile_frame(own->profile, own->frame)->file;
    for (uint32_t id = 0; id < own->profile->sources.count; id++) {
        if (pf2c_profile_source(own->profile, id)->file == file) return pf2c_profile_source(own->profile, id)->digest;
    }
    return NULL;
}

static bool is_unchanged(const entry *before, const entry *after) {
    const uint8_t *earlier = digest_of(before), *later = digest_of(after);
    return earlier && later && memcmp(earlier, later, PF2C_DIGEST_BYTES) == 0;
}

static pf2c_block_lines lines_of(run file) {
    pf2c_block_lines lines = {pf2c_memory_zeroed(file.count, sizeof *lines.items), file.count};
    for (size_t at = 0; lines.items && at < file.count; at++) {
        lines.items[at] = (pf2c_block_line){.line = file.items[at].line, .samples = file.items[at].samples};
    }
    return lines;
}

static bool pair_lines(pf2c_pairing *pairing, run before, run after) {
    pf2c_block_lines earlier = lines_of(before), later = lines_of(after);
    bool fits = earlier.items && later.items &&
                pf2c_line_matching_find(earlier, later, is_unchanged(before.items, after.items));
    for (size_t at = 0; fits && at < before.count; at++) {
        if (earlier.items[at].match == PF2C_NO_ID) continue;
        const entry *match = &after.items[earlier.items[at].match];
        uint32_t id = join(pairing, match, pairing->code_of[PF2C_AFTER][match->frame], true);
        fits = id != PF2C_NO_ID && join(pairing, &before.items[at], id, true) == id;
    }
    pf2c_memory_free(earlier.items);
    pf2c_memory_free(later.items);
    return fits;
}

/* The number of names that two files' paths end with, plus one; zero if they are of one profile. */
static size_t likeness(run left, run right) {
    size_t shared = 0;
    compare_endings(left.items->path, right.items->path, &shared);
    return left.items->side == right.items->side ? 0 : shared + 1;
}

static size_t best_likeness(const run_list *files) {
    size_t best = 0;
    for (size_t at = 1; at < files->count; at++) {
        size_t own = likeness(files->items[at - 1], files->items[at]);
        if (own > best) best = own;
    }
    return best;
}

/* Pairs the neighbours that are this much alike, and takes them out of the list. */
static bool pair_neighbours(pf2c_pairing *pairing, run_list *files, size_t wanted) {
    size_t kept = 0;
    for (size_t at = 0; at < files->count; at++) {
        const run *own = &files->items[at];
        if (at + 1 == files->count || likeness(own[0], own[1]) < wanted) {
            files->items[kept++] = *own;
            continue;
        }
        size_t first = own->items->side == PF2C_BEFORE ? 0 : 1;
        if (!pair_lines(pairing, own[first], own[1 - first])) return false;
        at++;
    }
    files->count = kept;
    return true;
}

/* Files go together by the longest ending of their paths. If one is left on each side it has been renamed, unless the
 * name is one that any file may have. */
static bool pair_files(pf2c_pairing *pairing, run named) {
    run_list files = {0};
    bool fits = true;
    for (const entry *own = named.items; fits && own < named.items + named.count; own++) {
        if (files.count == 0 || !is_in_same_file(own - 1, own)) fits = pf2c_vector_push(&files, (run){own, 0});
        if (fits) files.items[files.count - 1].count++;
    }
    const char *name = named.items->name;
    bool may_be_renamed = !strstr(name, "<top (required)>") && strcmp(name, PF2C_FRAME_LOAD) != 0;
    while (fits) {
        size_t best = best_likeness(&files);
        if (best == 0 || (best == 1 && !(may_be_renamed && files.count == 2))) break;
        fits = pair_neighbours(pairing, &files, best);
    }
    pf2c_vector_free(&files);
    return fits;
}

static bool pair_name(pf2c_pairing *pairing, run named) {
    bool is_shared = shares_name(named);
    if (is_shared && !pair_files(pairing, named)) return false;
    uint32_t id = PF2C_NO_ID;
    for (const entry *own = named.items; own < named.items + named.count; own++) {
        if (pairing->code_of[own->side][own->frame] != PF2C_NO_ID) continue;
        id = join(pairing, own, is_shared ? PF2C_NO_ID : id, is_shared);
        if (id == PF2C_NO_ID) return false;
    }
    return true;
}

static bool pair_entries(pf2c_pairing *pairing, entry_list *entries) {
    if (entries->count > 1) qsort(entries->items, entries->count, sizeof(entry), by_name_and_place);
    for (size_t start = 0, end = 0; start < entries->count; start = end) {
        while (end < entries->count && compare_names(entries->items[start].name, entries->items[end].name) == 0) end++;
        if (!pair_name(pairing, (run){entries->items + start, end - start})) return false;
    }
    return true;
}

bool pf2c_pairing_build(pf2c_pairing *pairing, const pf2c_aggregate *before, const pf2c_aggregate *after) {
    *pairing = (pf2c_pairing){0};
    const pf2c_aggregate *aggregates[PF2C_SIDES] = {before, after};
    /* A profile may have been written with each block as its method. The other must then be read in that way too. */
    bool folds_all =
        !has_blocks_in_methods(before->selection->profile) || !has_blocks_in_methods(after->selection->profile);
    uint32_t *counts_as[PF2C_SIDES] = {0};
    entry_list entries = {0};
    bool fits = true;
    for (uint32_t side = 0; fits && side < PF2C_SIDES; side++) {
        const pf2c_profile *profile = aggregates[side]->selection->profile;
        counts_as[side] = fold_blocks(profile, folds_all);
        uint32_t *code_of = pairing->code_of[side] = pf2c_memory_zeroed(profile->frames.count, sizeof *code_of);
        fits = counts_as[side] && code_of && add_entries(&entries, side, aggregates[side], counts_as[side]);
        for (uint32_t id = 0; fits && id < profile->frames.count; id++) code_of[id] = PF2C_NO_ID;
    }
    fits = fits && pair_entries(pairing, &entries);
    for (uint32_t side = 0; side < PF2C_SIDES; side++) {
        uint32_t *code_of = pairing->code_of[side], frames = aggregates[side]->selection->profile->frames.count;
        for (uint32_t id = 0; fits && id < frames; id++) code_of[id] = code_of[counts_as[side][id]];
        pf2c_memory_free(counts_as[side]);
    }
    pf2c_vector_free(&entries);
    return fits;
}

void pf2c_pairing_free(pf2c_pairing *pairing) {
    pf2c_vector_free(&pairing->codes);
    for (size_t side = 0; side < PF2C_SIDES; side++) pf2c_memory_free(pairing->code_of[side]);
}
