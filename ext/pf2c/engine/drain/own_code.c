#include "engine/drain/own_code.h"

#include <string.h>

#include "core/profile/names.h"

static bool is_own(const pf2c_profile *profile, const pf2c_frame *frame) {
    const char *name = pf2c_profile_text(profile, frame->name);
    const char *module = strstr(name, "Pf2c");
    if (module && (module == name || module[-1] == ' ') && (module[4] == '.' || module[4] == ':')) return true;
    /* Loading one of pf2c's files, and running its body or that of a class, has no module in the name. */
    return (name[0] == '<' || name[0] == '[') && strcmp(name, "<main>") != 0 &&
           strstr(pf2c_profile_text(profile, frame->file), "/lib/pf2c/") != NULL;
}

bool pf2c_own_code_is_running(const pf2c_profile *profile, uint32_t node) {
    for (; node != 0; node = pf2c_profile_node(profile, node)->parent) {
        uint32_t frame = pf2c_profile_node(profile, node)->frame;
        if (is_own(profile, pf2c_profile_frame(profile, frame))) return true;
        if (pf2c_names_has_source(profile, frame)) break;
    }
    return false;
}

bool pf2c_own_code_takes_time(const pf2c_profile *profile, uint32_t node) {
    const pf2c_frame *top = pf2c_profile_frame(profile, pf2c_profile_node(profile, node)->frame);
    return strcmp(pf2c_profile_text(profile, top->file), "<internal:pf2c>") == 0 ||
           pf2c_own_code_is_running(profile, node);
}

uint32_t pf2c_own_code_caller(const pf2c_profile *profile, uint32_t node) {
    while (node != 0 && is_own(profile, pf2c_profile_frame(profile, pf2c_profile_node(profile, node)->frame)))
        node = pf2c_profile_node(profile, node)->parent;
    return node;
}
