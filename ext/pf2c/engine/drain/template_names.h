/* Rails and Tilt compile a template to a method with a made-up name, which differs in every process. Such a method goes
 * by its template's path instead. No state. */
#ifndef PF2C_ENGINE_DRAIN_TEMPLATE_NAMES_H
#define PF2C_ENGINE_DRAIN_TEMPLATE_NAMES_H

#include <stddef.h>

/* The end of `path` that names the template, such as "app/views/users/show.html.erb". NULL for any other method. */
const char *pf2c_template_names_find(const char *label, size_t length, const char *path);

#endif
