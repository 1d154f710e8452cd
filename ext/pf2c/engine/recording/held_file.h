/* A descriptor that pf2c keeps open in a program that knows nothing of it. A daemon closes such descriptors, and the
 * number may by now be one of its own files, so each use checks it. A zeroed one holds nothing. One thread may change
 * it while another uses it. Not for signal handlers. */
#ifndef PF2C_ENGINE_RECORDING_HELD_FILE_H
#define PF2C_ENGINE_RECORDING_HELD_FILE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "core/base/error.h"

typedef struct {
    atomic_int descriptor;
    _Atomic dev_t device;
    _Atomic ino_t inode;
} pf2c_held_file;

/* Gives a descriptor a number that the program does not count on. A failure to open passes through. */
int pf2c_held_file_move_out_of_the_way(int descriptor);

/* Holds a copy of the descriptor, in place of what it held. False sets errno. */
bool pf2c_held_file_keep(pf2c_held_file *held, int descriptor);
/* Holds the descriptor itself, which needs no second one, and forgets what it held. False for a failure to open. */
bool pf2c_held_file_take(pf2c_held_file *held, int descriptor);
void pf2c_held_file_close(pf2c_held_file *held);

/* -1 if the program has closed it. */
int pf2c_held_file_descriptor(const pf2c_held_file *held);
bool pf2c_held_file_is(const pf2c_held_file *held, int descriptor);
bool pf2c_held_file_is_at(const pf2c_held_file *held, const char *path);

/* As pf2c_error_from_errno, but says what a bad descriptor means here. */
bool pf2c_held_file_fail(const char *name, pf2c_error *error);

#endif
