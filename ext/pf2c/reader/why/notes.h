/* Says what limits an answer: the time mode, too little to go on, lost time. No state. */
#ifndef PF2C_READER_WHY_NOTES_H
#define PF2C_READER_WHY_NOTES_H

#include "reader/why/groups.h"

/* What the passes saw of the whole selection. Times are microseconds. */
typedef struct {
    int64_t lost;
    int64_t cpu;
    int64_t cpu_in_units;
    bool has_cpu_mode;
    bool has_queries; /* markers of them */
} pf2c_why_totals;

/* Once the explanations are complete. False when memory runs out. */
bool pf2c_why_notes_add(pf2c_why_answer *answer, const pf2c_selection *selection, const pf2c_why_groups *groups,
                        const pf2c_why_totals *totals);

#endif
