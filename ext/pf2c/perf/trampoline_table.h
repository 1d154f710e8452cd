/* Trampolines: identical scraps of machine code, one for each name, so that a profiler which sees only the machine
 * stack can tell one Ruby method from another.
 *
 *     without   vm_exec_core (all methods)
 *     with      vm_exec_core > ruby::Foo#bar > rb_yield > vm_exec_core > ruby::Foo#baz > rb_yield > vm_exec_core
 *
 * A page is filled with stubs before any has a name, is made executable, and is never written again. A name goes into
 * the perf map when it is added, and into the jitdump when its stub is first called: perf makes a file of each record.
 *
 * The table is the process's, and lasts as long. Runs on any thread, never in a signal handler. */
#ifndef PF2C_PERF_TRAMPOLINE_TABLE_H
#define PF2C_PERF_TRAMPOLINE_TABLE_H

#include "core/base/error.h"
#include "core/base/index.h"

enum { PF2C_TRAMPOLINE_LIMIT = 1 << 18, PF2C_TRAMPOLINE_NAME_BYTES = 1024 };

typedef uintptr_t (*pf2c_trampoline_body)(uintptr_t argument);
typedef uintptr_t (*pf2c_trampoline)(uintptr_t argument, pf2c_trampoline_body body);

/* The jitdump goes into `directory`. No file is made before the first name is added. */
bool pf2c_trampoline_table_start(const char *directory, pf2c_error *error);
/* The id of the stub called "ruby::NAME", or PF2C_NO_ID if there can be no more. Long names are cut short. */
uint32_t pf2c_trampoline_table_add(const char *name, size_t length);
/* For an id without a stub, a plain function that calls the body. The body may leave by longjmp. */
pf2c_trampoline pf2c_trampoline_table_stub(uint32_t id);
/* Repeats every entry in the files of a forked child. Its first call of a stub would do so too. */
void pf2c_trampoline_table_follow_fork(void);
/* Says how to unwind through all that a JIT has compiled so far, about `size` bytes, for the samples up to now too. */
void pf2c_trampoline_table_describe_jit(const char *name, size_t size);
/* False if nothing has gone wrong; else gives the first failure. Stubs run whether or not their names were written. */
bool pf2c_trampoline_table_problem(pf2c_error *problem);

#endif
