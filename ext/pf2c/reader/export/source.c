#include "reader/export/source.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "core/base/sha256.h"

static pf2c_source_status try_path(const pf2c_profile *profile, uint32_t file, const char *path, pf2c_buffer *text) {
    pf2c_source source = {.file = file};
    text->size = 0;
    bool readable = pf2c_sha256_read_file(path, source.digest, text) && !text->failed;
    if (readable && pf2c_table_find(&profile->sources, &source) != PF2C_NO_ID) return PF2C_SOURCE_FOUND;
    text->size = 0;
    return readable ? PF2C_SOURCE_CHANGED : PF2C_SOURCE_MISSING;
}

static bool has_digest(const pf2c_profile *profile, uint32_t file) {
    for (uint32_t id = 0; id < profile->sources.count; id++) {
        if (pf2c_profile_source(profile, id)->file == file) return true;
    }
    return false;
}

static const char *next_ending(const char *path) {
    const char *slash = strchr(path, '/');
    return slash ? slash + 1 : NULL;
}

pf2c_source_status pf2c_source_read(const pf2c_profile *profile, uint32_t file, const char *directory,
                                    pf2c_buffer *text) {
    const char *path = pf2c_profile_text(profile, file);
    pf2c_source_status status = try_path(profile, file, path, text);
    for (const char *ending = directory ? path : NULL; ending && status != PF2C_SOURCE_FOUND;
         ending = next_ending(ending)) {
        char moved[PATH_MAX];
        if (snprintf(moved, sizeof moved, "%s/%s", directory, ending) >= (int)sizeof moved) continue;
        pf2c_source_status found = try_path(profile, file, moved, text);
        if (found != PF2C_SOURCE_MISSING) status = found;
    }
    return status == PF2C_SOURCE_CHANGED && !has_digest(profile, file) ? PF2C_SOURCE_NOT_RECORDED : status;
}
