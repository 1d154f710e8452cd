#include "core/profile/application.h"

#include <string.h>

#include "core/profile/names.h"
#include "core/profile/paths.h"

/* The gem that was run is the application if it worked this many times as long as the program's own code. The first
 * samples of a long recording are enough to tell. */
enum { GEM_OVER_OWN = 3, SAMPLES_WEIGHED = 1 << 19 };

typedef enum {
    NO_SOURCE,
    RUBY_LIBRARY,
    OTHER_LIBRARY,
    EXECUTABLE,  /* of a gem */
    STARTED_GEM, /* the gem that counts as the application */
    LAUNCHER,    /* a top level that only loads other code */
    OWN,
} frame_kind;

typedef struct {
    const pf2c_profile *profile;
    uint8_t *kinds; /* by frame */
    uint32_t *sites;
} search;

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *file_of(const pf2c_profile *profile, uint32_t frame) {
    return pf2c_profile_text(profile, pf2c_profile_frame(profile, frame)->file);
}

static bool is_top_level(const pf2c_profile *profile, uint32_t frame) {
    const char *name = pf2c_names_frame(profile, frame);
    return strcmp(name, "<main>") == 0 || strcmp(name, "<top (required)>") == 0;
}

static bool is_in_bin(const char *path) {
    static const char *const folders[] = {"bin/", "exe/", "libexec/"};
    const char *folder = strrchr(path, '/');
    if (!folder) return false;
    while (folder > path && folder[-1] != '/') folder--;
    for (size_t at = 0; at < PF2C_COUNT_OF(folders); at++) {
        if (starts_with(folder, folders[at])) return true;
    }
    return false;
}

/* A name such as "(erb)" says nothing of who wrote the text, so its time is left to the line that ran it. */
static bool is_made_up(const char *path) {
    return (path[0] == '(' || path[0] == '<') && !pf2c_paths_is_eval(path);
}

static frame_kind kind_of(const pf2c_profile *profile, uint32_t frame) {
    if (!pf2c_names_has_source(profile, frame)) return NO_SOURCE;
    const char *path = file_of(profile, frame);
    switch (pf2c_profile_frame(profile, frame)->category) {
    case PF2C_CATEGORY_STDLIB: return RUBY_LIBRARY;
    case PF2C_CATEGORY_GEM: return is_top_level(profile, frame) && is_in_bin(path) ? EXECUTABLE : OTHER_LIBRARY;
    case PF2C_CATEGORY_APPLICATION:
        /* pf2c passes for the application's code when it is used from a checkout. */
        if (strstr(path, "/lib/pf2c/") || strstr(path, "/lib/pf2c.rb") || is_made_up(path)) return OTHER_LIBRARY;
        return is_top_level(profile, frame) && is_in_bin(path) ? LAUNCHER : OWN;
    default: return OTHER_LIBRARY;
    }
}

static bool is_loading(const pf2c_profile *profile, uint32_t frame) {
    const char *name = pf2c_names_frame(profile, frame);
    return pf2c_names_is_require(profile, frame) || starts_with(name, "Gem.") || strcmp(name, "Kernel#gem") == 0;
}

/* A script in bin/ is the program's own once one of its lines is seen to do anything but load a file. */
static bool find_working_scripts(const search *state) {
    const pf2c_profile *profile = state->profile;
    bool *loads = pf2c_memory_zeroed(profile->nodes.count, sizeof *loads);
    for (uint32_t id = profile->nodes.count - 1; loads && id > 0; id--) {
        const pf2c_node *node = pf2c_profile_node(profile, id);
        uint32_t caller = pf2c_profile_node(profile, node->parent)->frame;
        if (state->kinds[node->frame] == LAUNCHER && !loads[id]) state->kinds[node->frame] = OWN;
        if (state->kinds[caller] != LAUNCHER) continue;
        loads[node->parent] = true;
        if (!is_loading(profile, node->frame)) state->kinds[caller] = OWN;
    }
    bool done = loads != NULL;
    pf2c_memory_free(loads);
    return done;
}

/* A binstub, wherever it is kept, is the top level that loads a gem's executable. */
static void find_binstubs(const search *state) {
    const pf2c_profile *profile = state->profile;
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        if (state->kinds[pf2c_profile_node(profile, id)->frame] != EXECUTABLE) continue;
        const pf2c_node *above = pf2c_profile_node(profile, pf2c_profile_node(profile, id)->parent);
        if (!pf2c_names_is_require(profile, above->frame)) continue;
        while (above->parent != 0 && state->kinds[above->frame] <= RUBY_LIBRARY) {
            above = pf2c_profile_node(profile, above->parent);
        }
        if (state->kinds[above->frame] == OWN && is_top_level(profile, above->frame)) {
            state->kinds[above->frame] = LAUNCHER;
        }
    }
}

/* Sets each site to the innermost node of own code; where there is none, to the innermost of the other kind. */
static void find_sites(const search *state, frame_kind other) {
    const pf2c_profile *profile = state->profile;
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const pf2c_node *node = pf2c_profile_node(profile, id);
        uint32_t outer = state->sites[node->parent];
        frame_kind kind = state->kinds[node->frame];
        bool is_site = kind == OWN || (kind == other && state->kinds[pf2c_profile_node(profile, outer)->frame] != OWN);
        state->sites[id] = is_site ? id : outer;
    }
}

/* Only CPU time beneath the executable counts for a gem, so a server does not gain by its waits or its threads.
 * `times` is by frame, and gets the time of all own code at 0. */
static void weigh_executables(const search *state, int64_t *times) {
    const pf2c_profile *profile = state->profile;
    uint32_t cpu = pf2c_profile_find_metric(profile, PF2C_METRIC_CPU);
    uint32_t wall = pf2c_profile_find_metric(profile, PF2C_METRIC_WALL);
    find_sites(state, EXECUTABLE);
    pf2c_sample_cursor cursor = {0};
    for (size_t count = 0; count < SAMPLES_WEIGHED && pf2c_samples_next(&profile->samples, &cursor); count++) {
        uint32_t frame = pf2c_profile_node(profile, state->sites[cursor.sample.node])->frame;
        if (frame == 0) continue;
        bool is_own = state->kinds[frame] == OWN;
        int64_t time = pf2c_sample_weight(&cursor.sample, is_own ? wall : cpu);
        if (time == 0 && (is_own || cpu == PF2C_NO_ID)) time = pf2c_sample_weight(&cursor.sample, is_own ? cpu : wall);
        int64_t *sum = &times[is_own ? 0 : frame];
        if (__builtin_add_overflow(*sum, time, sum)) *sum = INT64_MAX;
    }
}

static bool find_started_gem(const search *state, pf2c_application *application) {
    const pf2c_profile *profile = state->profile;
    if (!memchr(state->kinds, EXECUTABLE, profile->frames.count)) return true;
    int64_t *times = pf2c_memory_zeroed(profile->frames.count, sizeof *times);
    if (!times) return false;
    weigh_executables(state, times);
    uint32_t busiest = 1;
    for (uint32_t id = 1; id < profile->frames.count; id++) {
        if (times[id] > times[busiest]) busiest = id;
    }
    size_t length = 0;
    const char *gem = pf2c_paths_gem(file_of(profile, busiest), &length);
    if (gem && times[busiest] / GEM_OVER_OWN > times[0] && length < sizeof application->gem) {
        memcpy(application->gem, gem, length);
    }
    pf2c_memory_free(times);
    return true;
}

/* A gem that comes with Ruby has its code in the standard library, under its name. */
static bool is_of_gem(const char *path, const char *gem) {
    size_t length = 0;
    const char *name = pf2c_paths_gem(path, &length);
    if (name) return starts_with(name, gem) && name[strlen(gem)] == '-';
    name = pf2c_paths_feature(path, NULL);
    return name && starts_with(name, gem) && (name[strlen(gem)] == '/' || name[strlen(gem)] == '.');
}

static bool run_search(const search *state, pf2c_application *application) {
    const pf2c_profile *profile = state->profile;
    for (uint32_t id = 1; id < profile->frames.count; id++) state->kinds[id] = (uint8_t)kind_of(profile, id);
    if (memchr(state->kinds, LAUNCHER, profile->frames.count) && !find_working_scripts(state)) return false;
    find_binstubs(state);
    if (!find_started_gem(state, application)) return false;
    for (uint32_t id = 1; application->gem[0] && id < profile->frames.count; id++) {
        bool is_library = state->kinds[id] >= RUBY_LIBRARY && state->kinds[id] <= EXECUTABLE;
        if (is_library && is_of_gem(file_of(profile, id), application->gem)) state->kinds[id] = STARTED_GEM;
    }
    find_sites(state, STARTED_GEM);
    return true;
}

bool pf2c_application_find(pf2c_application *application, const pf2c_profile *profile) {
    *application = (pf2c_application){.sites = pf2c_memory_zeroed(profile->nodes.count, sizeof(uint32_t))};
    search state = {profile, pf2c_memory_zeroed(profile->frames.count, sizeof(uint8_t)), application->sites};
    bool done = state.kinds && state.sites && run_search(&state, application);
    pf2c_memory_free(state.kinds);
    return done;
}

void pf2c_application_free(pf2c_application *application) {
    pf2c_memory_free(application->sites);
    *application = (pf2c_application){0};
}

/* A stack such as [lost], which says that it is not known whose cost it is. */
static bool is_unattributed(const pf2c_profile *profile, pf2c_node node) {
    return node.parent == 0 && pf2c_profile_frame(profile, node.frame)->category == PF2C_CATEGORY_OTHER;
}

uint32_t *pf2c_application_add_stacks(pf2c_profile *profile) {
    uint32_t count = profile->nodes.count;
    pf2c_application application;
    uint32_t *stacks = pf2c_application_find(&application, profile) ? pf2c_memory_zeroed(count, sizeof *stacks) : NULL;
    uint32_t outside = pf2c_profile_intern_own_node(profile, 0, PF2C_FRAME_OUTSIDE, PF2C_CATEGORY_OTHER);
    for (uint32_t id = 1; stacks && id < count; id++) {
        pf2c_node node = *pf2c_profile_node(profile, id);
        if (pf2c_application_has(&application, id)) {
            node.parent = stacks[application.sites[node.parent]];
            stacks[id] = pf2c_profile_intern_node(profile, node);
        } else if (application.sites[id] != 0) {
            stacks[id] = stacks[application.sites[id]];
        } else {
            stacks[id] = is_unattributed(profile, node) || id == profile->uncollected_node ? id : outside;
        }
    }
    pf2c_application_free(&application);
    if (!profile->failed) return stacks;
    pf2c_memory_free(stacks);
    return NULL;
}
