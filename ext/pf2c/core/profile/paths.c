#include "core/profile/paths.h"

#include <string.h>

enum { GIT_REVISION_DIGITS = 12 };

static const char EVAL_AT[] = "(eval at ";

/* What follows `prefix`, or NULL if `text` does not start with it. */
static const char *after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Bundler puts a revision in place of the version of a gem from git. */
static bool is_version(const char *text) {
    size_t digits = strspn(text, "0123456789");
    if (digits > 0 && (text[digits] == '.' || text[digits] == '/')) return true;
    return strspn(text, "0123456789abcdef") == GIT_REVISION_DIGITS && text[GIT_REVISION_DIGITS] == '/';
}

const char *pf2c_paths_gem(const char *path, size_t *length) {
    static const char folder[] = "/gems/";
    const char *gem = NULL;
    for (const char *at = strstr(path, folder); at; at = strstr(at + 1, folder)) {
        const char *name = at + strlen(folder);
        const char *end = strchr(name, '/');
        for (const char *dash = name + 1; end && dash < end; dash++) {
            if (*dash != '-' || !is_version(dash + 1)) continue;
            gem = name;
            *length = (size_t)(dash - name);
            break;
        }
    }
    return gem;
}

/* What follows "ARCH/ruby/" at the start of `text`, where ARCH is such as "x86_64-linux-gnu"; else NULL. */
static const char *after_architecture(const char *text) {
    const char *end = strchr(text, '/'), *system = strstr(text, "-linux-");
    return end && system && system < end ? after(end, "/ruby/") : NULL;
}

static const char *within_stdlib(const char *path, const char *stdlib_directory) {
    const char *within = stdlib_directory ? after(path, stdlib_directory) : NULL;
    for (const char *at = strstr(path, "/lib/"); at && !within; at = strstr(at + 1, "/lib/")) {
        const char *rest = at + strlen("/lib/");
        if (stdlib_directory && strncmp(path, stdlib_directory, (size_t)(rest - path)) != 0) break;
        within = stdlib_directory ? NULL : after(rest, "ruby/");
        if (!within) within = after_architecture(rest);
    }
    return within;
}

const char *pf2c_paths_from_stdlib(const char *path) {
    const char *within = within_stdlib(path, NULL);
    return within ? within - strlen("ruby/") : NULL;
}

const char *pf2c_paths_feature(const char *path, const char *stdlib_directory) {
    size_t length = 0;
    const char *gem = pf2c_paths_gem(path, &length);
    if (gem) {
        const char *file = strchr(gem, '/') + 1;
        return after(file, "lib/") ? after(file, "lib/") : file;
    }
    const char *version = within_stdlib(path, stdlib_directory);
    const char *end = version && is_version(version) ? strchr(version, '/') : NULL;
    return end ? end + 1 : NULL;
}

const char *pf2c_paths_unwrap(const char *path, size_t *length) {
    const char *inner = after(path, "<internal:");
    if (!inner || inner[0] != '/' || inner[strlen(inner) - 1] != '>') return NULL;
    *length = strlen(inner) - 1;
    return inner;
}

bool pf2c_paths_is_eval(const char *path) {
    return after(path, EVAL_AT) != NULL;
}

bool pf2c_paths_is_built_in(const char *path) {
    return after(path, "<internal:") != NULL;
}

pf2c_category pf2c_paths_category(const char *path, const char *stdlib_directory) {
    size_t length = 0;
    while (pf2c_paths_is_eval(path)) path += strlen(EVAL_AT);
    if (pf2c_paths_gem(path, &length)) return PF2C_CATEGORY_GEM;
    bool is_stdlib = pf2c_paths_is_built_in(path) || within_stdlib(path, stdlib_directory);
    return is_stdlib ? PF2C_CATEGORY_STDLIB : PF2C_CATEGORY_APPLICATION;
}
