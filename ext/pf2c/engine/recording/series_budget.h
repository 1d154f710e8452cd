/* Keeps the files of every rotating recording in a directory within one limit, by deleting the oldest. Processes share
 * a usage file, so that a write need not list the directory: a file with a byte for each block in use, which they
 * append to without a lock. A listing puts it right. May wait for a disk. Owns no memory. Not for signal handlers. */
#ifndef PF2C_ENGINE_RECORDING_SERIES_BUDGET_H
#define PF2C_ENGINE_RECORDING_SERIES_BUDGET_H

#include "engine/recording/rotation.h"

/* Before the file `name`, of `size` bytes, grows by `growth`. That file is never deleted. */
void pf2c_series_budget_spend(const pf2c_rotation *rotation, int directory, const char *name, int64_t size,
                              int64_t growth);

#endif
