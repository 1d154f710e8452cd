/* Finds a module's file and its separate debug file, on the local disk only. The caller closes what it gets.
 * Runs under PF2C_LOCK_SYMBOLS, once libdw is loaded. */
#ifndef PF2C_ENGINE_SYMBOLS_DEBUG_FILES_H
#define PF2C_ENGINE_SYMBOLS_DEBUG_FILES_H

#include "engine/unwind/modules.h"

/* Where distributions put debug files. */
extern const char *pf2c_debug_files_root;

/* These return a descriptor, or -1. */

/* Only if the file is still the one that was loaded: a deploy or an upgrade may have replaced it. */
int pf2c_debug_files_open_module(const pf2c_module_facts *facts, const char *path);
/* By build id, then by the name and checksum in .gnu_debuglink; `link` may be NULL. */
int pf2c_debug_files_open_separate(const pf2c_module_facts *facts, const char *path, const char *link, uint32_t crc);
/* By build id, then at `path` if that has the id. `path` may be NULL. */
int pf2c_debug_files_open_by_id(const uint8_t *id, size_t id_size, const char *path);

#endif
