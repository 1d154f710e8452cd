/* The bytes of a dump, plain or gzipped, a piece at a time. The holder closes what it opens. */
#ifndef PF2C_READER_HEAP_DUMP_INPUT_H
#define PF2C_READER_HEAP_DUMP_INPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PF2C_DUMP_INPUT_END = -1 };

/* Gives the number of bytes that it stored: zero at the end, or to give up. */
typedef size_t (*pf2c_dump_source)(void *context, uint8_t *bytes, size_t room);

typedef enum {
    PF2C_DUMP_INPUT_SOUND,
    PF2C_DUMP_INPUT_CUT,
    PF2C_DUMP_INPUT_DAMAGED,
    PF2C_DUMP_INPUT_NO_MEMORY,
} pf2c_dump_input_fault;

typedef struct {
    const uint8_t *at;
    const uint8_t *end;
    pf2c_dump_input_fault fault; /* why it ended early */
    pf2c_dump_source source;
    void *context;
    uint8_t *stored;
    uint8_t *unzipped;
    struct z_stream_s *inflater;
    bool in_member;
    bool has_ended;
} pf2c_dump_input;

/* The first piece is then between `at` and `end`. */
void pf2c_dump_input_open(pf2c_dump_input *input, pf2c_dump_source source, void *context);
void pf2c_dump_input_close(pf2c_dump_input *input);
/* False at the end. */
bool pf2c_dump_input_refill(pf2c_dump_input *input);

static inline int pf2c_dump_input_peek(pf2c_dump_input *input) {
    return input->at != input->end || pf2c_dump_input_refill(input) ? *input->at : PF2C_DUMP_INPUT_END;
}

#endif
