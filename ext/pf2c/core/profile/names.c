#include "core/profile/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/profile/paths.h"

enum { MAIN_THREAD_SERIAL = 1 };

const char *pf2c_names_frame(const pf2c_profile *profile, uint32_t frame) {
    return frame == 0 ? PF2C_FRAME_NONE : pf2c_profile_text(profile, pf2c_profile_frame(profile, frame)->name);
}

bool pf2c_names_is_require(const pf2c_profile *profile, uint32_t frame) {
    static const char *const loaders[] = {"require", "require_relative", "load"};
    const char *name = pf2c_names_frame(profile, pf2c_names_method(profile, frame));
    if (strncmp(name, "Kernel#", strlen("Kernel#")) != 0 && strncmp(name, "Kernel.", strlen("Kernel.")) != 0)
        return false;
    for (size_t at = 0; at < PF2C_COUNT_OF(loaders); at++) {
        if (strcmp(name + strlen("Kernel#"), loaders[at]) == 0) return true;
    }
    return false;
}

bool pf2c_names_has_source(const pf2c_profile *profile, uint32_t frame) {
    const char *file = pf2c_profile_text(profile, pf2c_profile_frame(profile, frame)->file);
    if (pf2c_names_is_native(profile, frame)) return false;
    return file[0] != '\0' && !pf2c_paths_is_built_in(file) && !pf2c_names_is_require(profile, frame);
}

uint32_t pf2c_names_unwrap_file(pf2c_profile *profile, uint32_t file) {
    size_t length = 0;
    const char *path = pf2c_paths_unwrap(pf2c_profile_text(profile, file), &length);
    if (!path) return file;
    /* Interning may move the text. */
    pf2c_text_space copy;
    memcpy(copy.text, path, length);
    return pf2c_profile_intern_bytes(profile, copy.text, length);
}

static bool skip_words(const char **at, const char *end, const char *words) {
    size_t length = strlen(words);
    bool is_there = (size_t)(end - *at) >= length && memcmp(*at, words, length) == 0;
    if (is_there) *at += length;
    return is_there;
}

pf2c_label_prefix pf2c_names_parse_label(const char *label, size_t length) {
    const char *at = label, *end = label + length;
    while (skip_words(&at, end, "rescue in ") || skip_words(&at, end, "ensure in ")) continue;
    pf2c_label_prefix prefix = {.clauses_length = (size_t)(at - label)};
    if (skip_words(&at, end, "block in ")) {
        prefix.block_depth = 1;
    } else if (skip_words(&at, end, "block (")) {
        for (; at < end && *at >= '0' && *at <= '9'; at++)
            prefix.block_depth = prefix.block_depth * 10 + (uint32_t)(*at - '0');
    }
    return prefix;
}

bool pf2c_names_is_jit(const pf2c_profile *profile, uint32_t frame) {
    const char *name = pf2c_names_frame(profile, frame);
    return pf2c_names_is_native(profile, frame) &&
           (strcmp(name, PF2C_FRAME_YJIT) == 0 || strcmp(name, PF2C_FRAME_ZJIT) == 0);
}

const char *pf2c_names_library(const pf2c_profile *profile, uint32_t frame) {
    const char *path = pf2c_profile_text(profile, pf2c_profile_frame(profile, frame)->library);
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *pf2c_names_thread(const pf2c_profile *profile, uint32_t thread, pf2c_name_space *space) {
    const pf2c_thread *row = pf2c_profile_thread(profile, thread);
    if (row->name != 0) return pf2c_profile_text(profile, row->name);
    if (row->serial == MAIN_THREAD_SERIAL) return "main";
    (void)snprintf(space->text, sizeof space->text, "thread %" PRIu32, row->tid);
    return space->text;
}

uint32_t *pf2c_names_sites(const pf2c_profile *profile) {
    bool *is_site = pf2c_memory_zeroed(profile->frames.count, sizeof *is_site);
    uint32_t *sites = is_site ? pf2c_memory_zeroed(profile->nodes.count, sizeof *sites) : NULL;
    for (uint32_t id = 1; sites && id < profile->frames.count; id++) is_site[id] = pf2c_names_has_source(profile, id);
    for (uint32_t id = 1; sites && id < profile->nodes.count; id++) {
        const pf2c_node *node = pf2c_profile_node(profile, id);
        sites[id] = is_site[node->frame] ? id : sites[node->parent];
    }
    pf2c_memory_free(is_site);
    return sites;
}

bool pf2c_names_is_among(const pf2c_profile *profile, uint32_t node, const char *const *names) {
    const char *name = pf2c_names_frame(profile, pf2c_names_method_at(profile, node));
    while (*names && strcmp(*names, name) != 0) names++;
    return *names != NULL;
}
