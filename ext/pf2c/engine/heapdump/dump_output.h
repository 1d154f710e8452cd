/* Writes the JSON of a dump to a descriptor, plain or gzipped, and never calls malloc. The holder closes what it opens.
 * The first failure is kept, and later writes do nothing. It may run in the process that writes a dump. */
#ifndef PF2C_ENGINE_HEAPDUMP_DUMP_OUTPUT_H
#define PF2C_ENGINE_HEAPDUMP_DUMP_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct pf2c_dump_output pf2c_dump_output;

/* `on_flush` is called whenever some text has left the buffer. NULL when memory runs out. */
pf2c_dump_output *pf2c_dump_output_open(int descriptor, bool gzip, void (*on_flush)(void));
/* Gives the errno of the first failure, or zero. The descriptor stays open. */
int pf2c_dump_output_close(pf2c_dump_output *output);

void pf2c_dump_output_fail(pf2c_dump_output *output, int number);
bool pf2c_dump_output_has_failed(const pf2c_dump_output *output);

void pf2c_dump_output_text(pf2c_dump_output *output, const char *text);
/* "0x7f00", with the quotes. */
void pf2c_dump_output_address(pf2c_dump_output *output, uint64_t address);
/* The inside of a JSON string. A byte that is not UTF-8 becomes the text \xNN. */
void pf2c_dump_output_escaped(pf2c_dump_output *output, const char *text, size_t length);

/* These write a member that follows another: `, "key":value`. */
void pf2c_dump_output_number_member(pf2c_dump_output *output, const char *key, int64_t number);
void pf2c_dump_output_address_member(pf2c_dump_output *output, const char *key, uint64_t address);
void pf2c_dump_output_string_member(pf2c_dump_output *output, const char *key, const char *text, size_t length);
/* Nothing if `text` is NULL. */
void pf2c_dump_output_text_member(pf2c_dump_output *output, const char *key, const char *text);
/* Nothing unless it `is_set`. */
void pf2c_dump_output_flag_member(pf2c_dump_output *output, const char *key, bool is_set);

#endif
