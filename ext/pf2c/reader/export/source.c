#include "reader/export/source.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/sha256.h"
#include "core/profile/paths.h"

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

/* `root` is a real path. Neither ".." nor a link leads out of it. */
static bool read_within(const char *root, const char *path, pf2c_buffer *text) {
    char real[PATH_MAX];
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (!realpath(path, real) || strncmp(real, root, length) != 0 || real[length] != '/') return false;
    uint8_t digest[PF2C_SHA256_BYTES];
    bool is_read = pf2c_sha256_read_file(real, digest, text) && !text->failed;
    if (!is_read) text->size = 0;
    return is_read;
}

static bool read_unchecked(const char *path, const char *directory, pf2c_buffer *text) {
    char root[PATH_MAX];
    if (!realpath(directory, root)) return false;
    if (*path == '/' && read_within(root, path, text)) return true;

    /* With no digest to tell them apart, a library's utils.rb must not be taken for the application's. */
    size_t length = 0;
    const char *shortest = pf2c_paths_gem(path, &length);
    if (!shortest) shortest = pf2c_paths_from_stdlib(path);
    for (const char *ending = path; ending && (!shortest || ending <= shortest); ending = next_ending(ending)) {
        char moved[PATH_MAX];
        if (snprintf(moved, sizeof moved, "%s/%s", root, ending) < (int)sizeof moved && read_within(root, moved, text))
            return true;
    }
    return false;
}

/* __FILE__ is relative in a script that was named so, and code that is eval'd under it has only that path. This gives
 * the one file of the application's with a digest whose path ends so, or else `file` itself. */
static uint32_t with_whole_path(const pf2c_profile *profile, uint32_t file) {
    const char *ending = pf2c_profile_text(profile, file);
    if (*ending == '/' || has_digest(profile, file)) return file;
    while (strncmp(ending, "./", 2) == 0 || strncmp(ending, "../", 3) == 0) ending = next_ending(ending);
    uint32_t found = file;
    for (uint32_t id = 0; id < profile->sources.count; id++) {
        uint32_t other = pf2c_profile_source(profile, id)->file;
        const char *path = pf2c_profile_text(profile, other);
        if (other == found || strlen(path) <= strlen(ending)) continue;
        const char *slash = path + strlen(path) - strlen(ending) - 1;
        if (*slash != '/' || strcmp(slash + 1, ending) != 0 ||
            pf2c_paths_category(path, NULL) != PF2C_CATEGORY_APPLICATION) {
            continue;
        }
        if (found != file) return file;
        found = other;
    }
    return found;
}

pf2c_source_status pf2c_source_read(const pf2c_profile *profile, uint32_t file, const char *directory,
                                    pf2c_buffer *text) {
    file = with_whole_path(profile, file);
    const char *path = pf2c_profile_text(profile, file);
    pf2c_source_status status = try_path(profile, file, path, text);
    if (directory && !has_digest(profile, file) && read_unchecked(path, directory, text)) return PF2C_SOURCE_UNCHECKED;
    for (const char *ending = directory ? path : NULL; ending && status != PF2C_SOURCE_FOUND;
         ending = next_ending(ending)) {
        char moved[PATH_MAX];
        if (snprintf(moved, sizeof moved, "%s/%s", directory, ending) >= (int)sizeof moved) continue;
        pf2c_source_status found = try_path(profile, file, moved, text);
        if (found != PF2C_SOURCE_MISSING) status = found;
    }
    return status == PF2C_SOURCE_CHANGED && !has_digest(profile, file) ? PF2C_SOURCE_NOT_RECORDED : status;
}
