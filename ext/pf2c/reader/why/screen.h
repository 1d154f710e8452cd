/* Keeps the default answer to one screen. It counts lines as text.c writes them, before any wrapping. No state. */
#ifndef PF2C_READER_WHY_SCREEN_H
#define PF2C_READER_WHY_SCREEN_H

#include "reader/why/answer.h"

enum { PF2C_WHY_FINDINGS_SHOWN = 10 };

/* Whether the rest is large enough for a line. */
bool pf2c_why_screen_shows_rest(const pf2c_explanation *explanation);
/* Shortens an answer that is too long: by its last rows, then its last explanations, then its cheapest findings. */
void pf2c_why_screen_fit(pf2c_why_answer *answer);

#endif
