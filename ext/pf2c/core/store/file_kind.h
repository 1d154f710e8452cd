/* Says what a file that holds no chunk is. No state; runs anywhere. */
#ifndef PF2C_CORE_STORE_FILE_KIND_H
#define PF2C_CORE_STORE_FILE_KIND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `head` is the start of the file, after unzipping if it was gzipped. The text is static, and follows "NAME: ". */
const char *pf2c_file_kind_describe(const uint8_t *head, size_t size, bool was_gzipped);

#endif
