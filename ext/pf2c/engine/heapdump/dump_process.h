/* A copy of the process that writes one file, and that the program cannot see.
 *
 * It is made with clone and no exit signal, so wait and SIGCHLD pass it over, even in a container's first process, to
 * which a double fork would hand the orphan back. No fork handler runs, and a thread that is gone in the copy may have
 * held a lock of malloc's: what runs there must take no memory from malloc. A thread of pf2c's waits for it.
 *
 * The holder releases a process, which goes on without it. Not for signal handlers. */
#ifndef PF2C_ENGINE_HEAPDUMP_DUMP_PROCESS_H
#define PF2C_ENGINE_HEAPDUMP_DUMP_PROCESS_H

#include "core/base/error.h"
#include "engine/heapdump/dump_output.h"

typedef struct pf2c_dump_process pf2c_dump_process;

/* Runs in the copy, where the calling thread is the only one and the file is the only descriptor. */
typedef void (*pf2c_dump_writer)(pf2c_dump_output *output, void *context);

typedef enum { PF2C_DUMP_RUNNING, PF2C_DUMP_WRITTEN, PF2C_DUMP_FAILED } pf2c_dump_state;

/* NULL unless a file can be made beside `path`, and renamed to it. */
pf2c_dump_process *pf2c_dump_process_prepare(const char *path, bool gzip, pf2c_error *error);
/* Once for each. The file gets mode 0600, and appears whole or not at all. */
bool pf2c_dump_process_start(pf2c_dump_process *process, pf2c_dump_writer writer, void *context, pf2c_error *error);
/* Sets `error` if it has failed, as it has for any process but the one that started it. */
pf2c_dump_state pf2c_dump_process_state(const pf2c_dump_process *process, pf2c_error *error);
void pf2c_dump_process_release(pf2c_dump_process *process);

#endif
