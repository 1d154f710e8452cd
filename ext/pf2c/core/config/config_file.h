/* Reads a YAML file of options through libyaml's events. It refuses anything nested deeper than the labels, as well as
 * aliases, repeated keys and a second document. The settings stay the caller's. Not for signal handlers. */
#ifndef PF2C_CORE_CONFIG_CONFIG_FILE_H
#define PF2C_CORE_CONFIG_CONFIG_FILE_H

#include "core/config/settings.h"

enum { PF2C_CONFIG_FILE_MAX_BYTES = 64 * 1024 };

/* An error starts with "NAME:LINE: ". */
bool pf2c_config_file_parse(pf2c_settings *settings, const char *name, pf2c_typed content, pf2c_error *error);

#endif
