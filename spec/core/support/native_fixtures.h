/* Builds and loads the libraries of spec/fixtures/native, in a directory that lasts for one test. */
#ifndef PF2C_SPEC_NATIVE_FIXTURES_H
#define PF2C_SPEC_NATIVE_FIXTURES_H

#include "engine/symbols/symbols.h"
#include "engine/unwind/unwind.h"

typedef void fixture_callback(void *);
typedef void fixture_entry(fixture_callback *, void *);

/* A suite's .init and .fini. The test runs in the new directory, with the fault guard installed. */
void fixtures_begin(void);
void fixtures_end(void);

void fixture_shell(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Compiles spec/fixtures/native/SOURCE.c. */
void fixture_build(const char *source, const char *library, const char *flags);
void *fixture_open(const char *library);
fixture_entry *fixture_function(void *library, const char *name);

/* A callback that unwinds into the pf2c_native_stack that it is given. Its own frame is left out. */
void fixture_unwind(void *result);
/* Refreshes the modules, and unwinds from the deepest point of the library's `library_enter`. */
pf2c_native_stack fixture_stack(void *library);
/* These are valid until the next call. */
const pf2c_symbol *fixture_look_up(uintptr_t address, uint32_t generation, pf2c_symbol_options options);
const char *fixture_name(const pf2c_native_stack *stack, int position);

int fixture_open_files(void);

#endif
