/* Picks the I/O calls that are worth a stack. Every call is picked while there are few. When they come faster than the
 * budget allows, they are taken in runs of 2, 4, 8 and so on; one call of a run, drawn at random, stands for all of it.
 * So counts are off by less than a run, and nothing falls into step with the program. The caller owns the state, and it
 * runs anywhere. */
#ifndef PF2C_ENGINE_HOOKS_IO_PICKER_H
#define PF2C_ENGINE_HOOKS_IO_PICKER_H

#include <stdatomic.h>
#include <stdint.h>

/* The runs of one thread's calls of one kind. Zeroed at first. */
typedef struct {
    struct pf2c_io_run {
        uint16_t left;
        uint16_t picked; /* the value of `left` at the call that stands for the run */
        uint16_t length;
        uint16_t began; /* in ticks of a few milliseconds */
    } light, heavy;
} pf2c_io_runs;

/* Shared by all threads: the time up to which stacks have been paid for. Zero at first. */
typedef _Atomic int64_t pf2c_io_budget;

/* For how many calls this one stands, or zero. */
unsigned pf2c_io_picker_weigh(pf2c_io_runs *runs, pf2c_io_budget *budget, int64_t now, int64_t duration, int64_t bytes);

/* A call that lasts this long is always picked. */
enum { PF2C_SLOW_CALL_NS = 1000000 };

#endif
