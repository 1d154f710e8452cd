/* What the tests on the fake VM share. A suite takes `fake_boot` and `end_recording_test` as its fixtures. */
#ifndef PF2C_SUPPORT_FAKE_RECORDING_H
#define PF2C_SUPPORT_FAKE_RECORDING_H

#include <criterion/criterion.h>

#include "support/fake_vm.h"

static pf2c_profile profile;

static inline void end_recording_test(void) {
    pf2c_profile_free(&profile);
    fake_shut_down();
}

static inline void start_recording(pf2c_settings settings) {
    pf2c_error error;
    cr_assert(fake_start(settings, &error), "%s", error.message);
}

static inline void stop_recording(void) {
    pf2c_profile_free(&profile);
    cr_assert(fake_stop(&profile));
}

static inline int64_t objects_under(const char *stack) {
    return fake_weight(&profile, PF2C_METRIC_OBJECTS, stack);
}

static inline void allocate_in(pf2c_object method) {
    fake_call(method, 1);
    cr_assert(fake_allocate(0, NULL));
    fake_return();
}

static inline bool ring_is_empty(void) {
    return pf2c_ring_used(&pf2c_current_sampler->ring) == 0;
}

/* Sleeps without the GVL until the background thread has made it true. Criterion's timeout ends a wait for ever. */
#define WAIT_UNTIL(condition)                                                                                          \
    while (!(condition)) fake_sleep(1000)

#endif
