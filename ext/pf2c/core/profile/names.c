#include "core/profile/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/profile/paths.h"

enum { MAIN_THREAD_SERIAL = 1 };

const char *pf2c_names_frame(const pf2c_profile *profile, uint32_t frame) {
    return frame == 0 ? PF2C_FRAME_NONE : pf2c_profile_text(profile, pf2c_profile_frame(profile, frame)->name);
}

bool pf2c_names_has_source(const pf2c_profile *profile, uint32_t frame) {
    const char *file = pf2c_profile_text(profile, pf2c_profile_frame(profile, frame)->file);
    if (pf2c_names_is_native(profile, frame)) return false;
    return file[0] != '\0' && !pf2c_paths_is_built_in(file);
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

/* Our middleware is around every request, and passes for the application's code unless it is an installed gem. */
static bool is_application(const pf2c_profile *profile, uint32_t id) {
    const pf2c_frame *frame = pf2c_profile_frame(profile, id);
    return frame->category == PF2C_CATEGORY_APPLICATION &&
           !strstr(pf2c_profile_text(profile, frame->file), "/lib/pf2c");
}

uint32_t *pf2c_names_sites(const pf2c_profile *profile, bool only_application) {
    bool *is_site = pf2c_memory_zeroed(profile->frames.count, sizeof *is_site);
    uint32_t *sites = is_site ? pf2c_memory_zeroed(profile->nodes.count, sizeof *sites) : NULL;
    for (uint32_t id = 1; sites && id < profile->frames.count; id++) {
        is_site[id] = pf2c_names_has_source(profile, id) && (!only_application || is_application(profile, id));
    }
    for (uint32_t id = 1; sites && id < profile->nodes.count; id++) {
        const pf2c_node *node = pf2c_profile_node(profile, id);
        sites[id] = is_site[node->frame] ? id : sites[node->parent];
    }
    pf2c_memory_free(is_site);
    return sites;
}
