/* Hangs the native frames of a record under its Ruby stack, remembering what each address was found to be. The drain
 * owns it and calls it under the recording lock; looking an address up is for the caller, outside that lock. */
#ifndef PF2C_ENGINE_DRAIN_NATIVE_FRAMES_H
#define PF2C_ENGINE_DRAIN_NATIVE_FRAMES_H

#include "engine/recording/recording.h"
#include "engine/sampler/records.h"
#include "engine/symbols/symbols.h"

typedef struct {
    uint64_t address;
    uint64_t generation; /* of the modules */
} pf2c_code_address;

typedef struct {
    pf2c_recording *recording;
    uint32_t generation; /* of the recording */
    pf2c_table addresses;
    PF2C_VECTOR(pf2c_node) levels; /* the frames and lines of each address, outermost first */
} pf2c_native_frames;

void pf2c_native_frames_init(pf2c_native_frames *frames, pf2c_recording *recording);
void pf2c_native_frames_free(pf2c_native_frames *frames);

/* True if the record has an address that is yet to be looked up. */
bool pf2c_native_frames_find_unknown(pf2c_native_frames *frames, const pf2c_record *record, pf2c_code_address *unknown);
void pf2c_native_frames_learn(pf2c_native_frames *frames, pf2c_code_address address, const pf2c_symbol *symbol);
/* Whether the record's tick fell in the engine's own code, such as a hook on malloc. */
bool pf2c_native_frames_are_own(const pf2c_native_frames *frames, const pf2c_record *record);
/* The stack `node` with the record's native frames on top, or without any if one is unknown. */
uint32_t pf2c_native_frames_extend(pf2c_native_frames *frames, const pf2c_record *record, uint32_t node);

#endif
