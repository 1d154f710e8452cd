#include "engine/attach/dump.h"

#include "core/base/clock.h"
#include "core/base/random.h"
#include "engine/live/live_threads.h"
#include "engine/recording/recording.h"

bool pf2c_dump_take(pf2c_buffer *chunks, pf2c_error *error) {
    int64_t now = pf2c_clock_microseconds(pf2c_clock_now());
    pf2c_recording *recording =
        pf2c_recording_new(&(pf2c_recording_settings){.process_key = pf2c_random_id(), .ruby = "", .start = now});
    if (!recording) return pf2c_error_no_memory(error);
    const pf2c_live_thread *thread = NULL;
    for (uint32_t index = 0; (thread = pf2c_live_threads_at(index)); index++) {
        if (!thread->value) continue;
        pf2c_profile_intern_thread(&recording->profile,
                                   &(pf2c_thread){.serial = index + 1, .tid = (uint32_t)thread->tid});
    }
    pf2c_recording_cut(recording, (pf2c_clock_pair){pf2c_clock_microseconds(pf2c_clock_read(CLOCK_REALTIME)), now});
    bool is_sealed = pf2c_encoder_seal(&recording->unwritten, false, chunks);
    pf2c_recording_free(recording);
    return is_sealed || pf2c_error_no_memory(error);
}
