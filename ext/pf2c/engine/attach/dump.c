#include "engine/attach/dump.h"

#include "core/base/random.h"
#include "engine/attach/dump_survey.h"
#include "engine/guest.h"
#include "engine/unwind/modules.h"

static const int64_t LONGEST_WAIT_FOR_ENGINE = 3 * PF2C_SECOND;

typedef struct {
    pf2c_recording *recording;
    pf2c_dump_rows rows;
    pf2c_dump_stacks stacks;
} dump;

static void describe_process(dump *taken, const pf2c_process_facts *facts) {
    pf2c_profile *profile = &taken->recording->profile;
    pf2c_title_rule rule = pf2c_title_rule_for(facts->program, false);
    char title[PF2C_TITLE_BYTES];
    pf2c_title_read(&rule, title);
    uint32_t command = pf2c_profile_intern_text(profile, title);
    pf2c_profile_process(profile, 0)->command = command;
    if (pf2c_vm.is_unknown) {
        pf2c_profile_add_notice(profile, "pf2c does not know this Ruby, so classes, suspended fibers and the holders "
                                         "of locks are missing.");
    } else if (taken->stacks.lacks_names) {
        pf2c_profile_add_notice(profile, "It has used Ractors, so C methods cannot be named without the GVL.");
    }
}

static bool fill(dump *taken, const pf2c_process_facts *facts) {
    if (pf2c_vm.can_unwind) pf2c_modules_refresh();
    pf2c_dump_survey(facts, &taken->rows, &taken->stacks);
    uint32_t *nodes = pf2c_dump_stacks_resolve(&taken->stacks, facts->stdlib_directory);
    pf2c_lock(PF2C_LOCK_RECORDING);
    pf2c_drain_set_guard(pf2c_active_engine != NULL);
    pf2c_unlock(PF2C_LOCK_RECORDING);
    if (!nodes) return false;
    pf2c_dump_rows_write(&taken->rows, nodes);
    pf2c_memory_free(nodes);
    describe_process(taken, facts);
    return !taken->recording->profile.failed;
}

static bool encode(pf2c_recording *recording, pf2c_buffer *chunks) {
    pf2c_clock_pair now = {pf2c_clock_microseconds(pf2c_clock_read(CLOCK_REALTIME)),
                           pf2c_clock_microseconds(pf2c_clock_now())};
    pf2c_profile_process(&recording->profile, 0)->end = now.monotonic;
    return pf2c_encoder_encode(recording->encoder, &recording->profile, now, &recording->unwritten) &&
           pf2c_encoder_seal(&recording->unwritten, false, chunks);
}

/* False when memory runs out. */
static bool take(const pf2c_process_facts *facts, pf2c_buffer *chunks) {
    pf2c_recording_settings settings = {pf2c_random_id(), facts->ruby, .records_wall = true,
                                        .start = pf2c_clock_microseconds(pf2c_clock_now())};
    dump *taken = pf2c_memory_zeroed(1, sizeof *taken);
    pf2c_recording *recording = taken ? pf2c_recording_new(&settings) : NULL;
    bool is_taken = false;
    if (recording) {
        taken->recording = recording;
        pf2c_dump_rows_init(&taken->rows, recording);
        pf2c_dump_stacks_init(&taken->stacks, recording);
        is_taken = fill(taken, facts) && encode(recording, chunks);
        pf2c_dump_rows_free(&taken->rows);
        pf2c_dump_stacks_free(&taken->stacks);
    }
    pf2c_recording_free(recording);
    pf2c_memory_free(taken);
    return is_taken;
}

/* The engine lock keeps a stop from removing the fault guard, and an exit or an exec from coming in between. */
bool pf2c_dump_take(pf2c_buffer *chunks, pf2c_error *error) {
    if (!pf2c_try_lock(PF2C_LOCK_ENGINE, LONGEST_WAIT_FOR_ENGINE))
        return pf2c_error_set(error, "its recording is waiting for a disk");
    const pf2c_process_facts *facts = pf2c_guest_facts();
    bool is_taken =
        facts ? take(facts, chunks) || pf2c_error_no_memory(error) : pf2c_error_set(error, "the process is exiting");
    pf2c_unlock(PF2C_LOCK_ENGINE);
    return is_taken;
}
