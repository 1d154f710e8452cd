/* Turns the shares of an explanation's groups into its few causes: those that are large, and stand out of the noise.
 * No state. */
#ifndef PF2C_READER_WHY_CAUSES_H
#define PF2C_READER_WHY_CAUSES_H

#include "reader/why/shares.h"

/* Sets the explanation's time, causes and rest. False when memory runs out. */
bool pf2c_why_causes_explain(pf2c_explanation *explanation, const pf2c_why_shares *shares,
                             const pf2c_why_weights *weights, size_t limit);

#endif
