/* The one rule for whose code a path is: a gem's, the standard library's or the application's. No state, and no
 * allocation: each result points into `path`.
 *
 * `stdlib_directory` is Ruby's rubylibprefix with a "/" at its end, such as "/usr/lib/ruby/". Where that is not known,
 * as for a profile from another machine, it is NULL, and any "/lib/ruby/" in the path is taken for it.
 * Debian keeps the files that depend on the processor apart, in "/usr/lib/ARCH/ruby/"; that counts too. */
#ifndef PF2C_CORE_PROFILE_PATHS_H
#define PF2C_CORE_PROFILE_PATHS_H

#include "core/profile/profile.h"

/* PF2C_CATEGORY_GEM, PF2C_CATEGORY_STDLIB or PF2C_CATEGORY_APPLICATION. */
pf2c_category pf2c_paths_category(const char *path, const char *stdlib_directory);
/* The path from its last "/gems/NAME-VERSION/" on, starting at NAME, whose length is stored; NULL if there is none. */
const char *pf2c_paths_gem(const char *path, size_t *length);
/* "ruby/3.4.0/set.rb" for a path with "/lib/ruby/" in it; NULL for any other. */
const char *pf2c_paths_from_stdlib(const char *path);
/* What `require` calls a file of a gem or of the standard library, as in "net/http.rb"; NULL for other files. */
const char *pf2c_paths_feature(const char *path, const char *stdlib_directory);
/* The absolute path in "<internal:/PATH>", whose length is stored; NULL for any other. */
const char *pf2c_paths_unwrap(const char *path, size_t *length);
/* Whether it is what Ruby makes up for eval'd text, "(eval at PATH:LINE)". That is shown whole. */
bool pf2c_paths_is_eval(const char *path);
/* Whether the code is built into Ruby, as "<internal:array>" is. */
bool pf2c_paths_is_built_in(const char *path);

#endif
