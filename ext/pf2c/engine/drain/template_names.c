#include "engine/drain/template_names.h"

#include <ctype.h>
#include <string.h>

#include "core/profile/paths.h"

enum { FEWEST_HASH_DIGITS = 10 };

static const char TILT_PREFIX[] = "__tilt_";

static size_t before_digits(const char *bytes, size_t end) {
    while (end > 0 && isdigit((unsigned char)bytes[end - 1])) end--;
    return end;
}

/* Rails calls the method _PATH__HASH_ID, with _ for the hash's minus sign. Gives the length of PATH, or zero. */
static size_t rails_path_length(const char *label, size_t length) {
    size_t id = before_digits(label, length);
    if (id == 0 || id == length || label[0] != '_' || label[id - 1] != '_') return 0;
    size_t end = before_digits(label, id - 1);
    if (id - 1 - end < FEWEST_HASH_DIGITS || end < 2 || memcmp(label + end - 2, "__", 2) != 0) return 0;
    while (end > 1 && label[end - 1] == '_') end--;
    return end - 1;
}

/* The path in the method's name is from the application's root, with a _ for each character that is no small letter. */
static const char *last_characters(const char *path, size_t count) {
    const char *at = path + strlen(path);
    while (at > path && count > 0) count -= (*--at & 0xc0) != 0x80;
    return at;
}

/* The start of the folder that holds what starts at `at`. */
static const char *with_folder(const char *path, const char *at) {
    if (at > path) at--;
    while (at > path && at[-1] != '/') at--;
    return at;
}

const char *pf2c_template_names_find(const char *label, size_t length, const char *path) {
    size_t shown = rails_path_length(label, length), gem_length = 0;
    bool is_tilt =
        before_digits(label, length) == strlen(TILT_PREFIX) && memcmp(label, TILT_PREFIX, strlen(TILT_PREFIX)) == 0;
    if ((!shown && !is_tilt) || !*path) return NULL;
    if (pf2c_paths_gem(path, &gem_length)) return pf2c_paths_feature(path, NULL);
    if (is_tilt) return with_folder(path, strrchr(path, '/') ? strrchr(path, '/') + 1 : path);
    const char *start = last_characters(path, shown);
    return start == path || start[-1] == '/' ? start : with_folder(path, start);
}
