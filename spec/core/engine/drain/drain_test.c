#include <stdio.h>
#include <unistd.h>

#include "core/base/random.h"
#include "core/profile/stat_names.h"
#include "core/profile/summary.h"
#include "engine/cruby/vm.h"
#include "engine/sampler/gvl_hooks.h"
#include "support/fake_recording.h"

TestSuite(drain, .init = fake_boot, .fini = end_recording_test);

static void start_without_background(pf2c_settings settings) {
    fake_source.holds_background = true;
    start_recording(settings);
}

static void run_job(void) {
    pf2c_current_sampler->job = PF2C_JOB_OFFERED;
    fake_sleep(0);
    cr_assert(fake_check_interrupts());
}

/* Each call is of a new method that only the stack holds, and each sample has a class of its own. */
static void take_random_step(uint64_t *random, pf2c_buffer *stack, int number) {
    char text[32];
    if (fake_depth() > 0 && pf2c_random_below(random, 2)) {
        fake_return();
        while (stack->size > 0 && stack->bytes[--stack->size] != ';') continue;
        return;
    }
    (void)snprintf(text, sizeof text, "m%d", number);
    pf2c_object method = fake_method(text);
    int line = 1 + (int)pf2c_random_below(random, 9);
    fake_call(method, line);
    fake_drop(method);
    (void)snprintf(text, sizeof text, "%sm%d:%d", stack->size ? ";" : "", number, line);
    pf2c_buffer_append_text(stack, text);
}

Test(drain, gives_each_sample_its_stack_whoever_drains_it_and_whatever_dies_meanwhile) {
    enum { STEPS = 3000 };
    static char *expected[STEPS];
    uint64_t random = 11;
    pf2c_buffer stack = {0};
    start_recording((pf2c_settings){.flush_s = 0.01});
    for (int step = 0; step < STEPS; step++) {
        take_random_step(&random, &stack, step);
        expected[step] = pf2c_memory_copy_text(stack.size ? (const char *)stack.bytes : "", stack.size);
        char number[16];
        (void)snprintf(number, sizeof number, "%d", step);
        pf2c_object class_name = fake_string(number);
        cr_assert(fake_allocate(class_name, NULL));
        fake_drop(class_name);
        int64_t chance = pf2c_random_below(&random, 200);
        if (chance < 10) fake_collect((fake_collection)pf2c_random_below(&random, FAKE_COLLECTION_KINDS));
        if (chance == 10 || chance == 11) run_job();
        if (chance == 12) WAIT_UNTIL(ring_is_empty());
        if (chance == 13) pf2c_engine_open_window();
    }
    stop_recording();

    cr_assert_eq(objects_under(""), STEPS);
    for (pf2c_sample_cursor cursor = {0}; pf2c_samples_next(&profile.samples, &cursor);) {
        if (!cursor.sample.class_name) continue;
        stack.size = 0;
        fake_describe_stack(&profile, cursor.sample.node, &stack);
        pf2c_buffer_append(&stack, "", 1);
        cr_assert_str_eq((char *)stack.bytes,
                         expected[strtol(pf2c_profile_text(&profile, cursor.sample.class_name), NULL, 10)]);
    }
    for (int step = 0; step < STEPS; step++) pf2c_memory_free(expected[step]);
    pf2c_buffer_free(&stack);
}

Test(drain, lets_a_frame_in_the_ring_die_and_pins_only_what_holds_nothing) {
    size_t before = fake_collect(FAKE_MAJOR);
    start_without_background((pf2c_settings){0});
    pf2c_object objects[] = {fake_method("doomed"), fake_string("Doomed"), fake_labels("route", "/doomed")};
    pf2c_gvl_hooks_set_labels(pf2c_vm_current_thread(), objects[2]);
    fake_call(objects[0], 7);
    fake_allocate(objects[1], NULL);
    fake_return();
    pf2c_gvl_hooks_set_labels(pf2c_vm_current_thread(), 0);
    for (size_t at = 0; at < PF2C_COUNT_OF(objects); at++) fake_drop(objects[at]);
    cr_assert_eq(fake_collect(FAKE_MAJOR), before + 2);
    stop_recording();

    cr_assert_eq(fake_collect(FAKE_MAJOR), before);
    cr_assert_eq(objects_under("doomed:7"), 1);
    cr_assert_neq(pf2c_string_pool_find(&profile.strings, "Doomed", 6), PF2C_NO_ID);
    cr_assert_str_eq(pf2c_profile_text(&profile, pf2c_profile_label(&profile, 1)->value), "/doomed");
}

Test(drain, keeps_the_root_and_the_leaf_of_a_stack_that_is_too_deep) {
    start_recording((pf2c_settings){0});
    pf2c_object method = fake_method("deep");
    for (int depth = 1; depth <= 2900; depth++) fake_call(method, depth);
    fake_allocate(0, NULL);
    stop_recording();
    cr_assert_eq(objects_under("deep:512;[truncated]:0;deep:1366;"), 1);
    cr_assert_eq(objects_under("deep:2899;deep:2900"), 1);
}

Test(drain, counts_what_does_not_fit_the_ring_as_lost) {
    enum { OBJECTS = 20000 };
    start_without_background((pf2c_settings){0});
    pf2c_object method = fake_method("flood");
    for (int count = 0; count < OBJECTS; count++) allocate_in(method);
    stop_recording();
    cr_assert_gt(objects_under("[lost]"), OBJECTS / 2);
    cr_assert_eq(objects_under("[lost]") + objects_under("flood"), OBJECTS);
}

Test(drain, has_the_job_empty_a_ring_that_is_filling_even_under_a_jit) {
    enum { OBJECTS = 20000 };
    pf2c_vm.yjit_is_on = true;
    start_without_background((pf2c_settings){0});
    pf2c_object method = fake_method("flood");
    for (int count = 0; count < OBJECTS; count++) {
        allocate_in(method);
        fake_check_interrupts();
    }
    stop_recording();
    cr_assert_eq(objects_under("flood"), OBJECTS);
    cr_assert_gt(pf2c_summary_stat(&profile, PF2C_STAT_JOB_DRAINS), 0);
}

Test(drain, is_offered_to_the_job_where_there_is_no_jit) {
    start_recording((pf2c_settings){0});
    pf2c_object method = fake_method("work");
    /* On a busy machine the job can miss its turn, and then it gets another. */
    for (int64_t job_drains = 0; job_drains == 0;) {
        allocate_in(method);
        WAIT_UNTIL(fake_check_interrupts() || ring_is_empty());
        pf2c_profile_free(&profile);
        cr_assert(fake_snapshot(&profile));
        job_drains = pf2c_summary_stat(&profile, PF2C_STAT_JOB_DRAINS);
    }
    stop_recording();
    cr_assert_eq(objects_under("work"), objects_under(""));
}

Test(drain, falls_to_the_background_thread_when_the_job_does_not_come) {
    start_recording((pf2c_settings){0});
    allocate_in(fake_method("work"));
    WAIT_UNTIL(ring_is_empty());
    cr_assert(fake_check_interrupts());
    stop_recording();
    cr_assert_eq(objects_under("work"), 1);
    cr_assert_geq(pf2c_summary_stat(&profile, PF2C_STAT_BACKGROUND_DRAINS), 1);
}

Test(drain, never_triggers_the_job_under_a_jit) {
    pf2c_vm.zjit_is_on = true;
    start_recording((pf2c_settings){0});
    for (int round = 0; round < 4; round++) {
        allocate_in(fake_method("work"));
        WAIT_UNTIL(ring_is_empty());
    }
    cr_assert_not(fake_check_interrupts());
    stop_recording();
    cr_assert_eq(objects_under("work"), 4);
    cr_assert_eq(pf2c_summary_stat(&profile, PF2C_STAT_JOB_DRAINS), 0);
}

Test(drain, asks_for_the_job_to_read_a_name_that_takes_the_gvl) {
    pf2c_vm.yjit_is_on = true;
    start_recording((pf2c_settings){0});
    allocate_in(fake_locked_method("locked"));
    WAIT_UNTIL(fake_check_interrupts());
    stop_recording();
    cr_assert_eq(objects_under("locked"), 1);
    cr_assert_eq(pf2c_summary_stat(&profile, PF2C_STAT_JOB_DRAINS), 1);
}

Test(drain, guesses_such_a_name_rather_than_hold_up_a_flush_and_only_that_once) {
    start_recording((pf2c_settings){.flush_s = 0.01});
    fake_call(fake_locked_method("locked"), 1);
    fake_allocate(0, NULL);
    WAIT_UNTIL(ring_is_empty());
    /* The background thread is parked in its next poll, or has only just passed it and has no flush overdue. */
    fake_source.holds_background = true;
    fake_allocate(0, NULL);
    stop_recording();
    cr_assert_eq(objects_under("(unnamed method)"), 1);
    cr_assert_eq(objects_under("locked"), 1);
}

Test(drain, converts_names_outside_its_lock_on_either_path) {
    pf2c_vm.yjit_is_on = true;
    start_recording((pf2c_settings){0});
    allocate_in(fake_foreign_method("background"));
    WAIT_UNTIL(ring_is_empty());
    allocate_in(fake_foreign_method("caller"));
    stop_recording();
    cr_assert_eq(objects_under("BACKGROUND"), 1);
    cr_assert_eq(objects_under("CALLER"), 1);
}

Test(drain, leaves_a_new_native_address_to_whoever_may_read_symbols) {
    pf2c_vm.can_unwind = true;
    start_without_background((pf2c_settings){.native = true});
    fake_call(fake_method("work"), 1);
    fake_allocate(0, &(pf2c_native_stack){.depth = 1, .addresses = {(uintptr_t)&getppid}});
    run_job();
    cr_assert_not(ring_is_empty());
    stop_recording();
    cr_assert_eq(objects_under("getppid"), 1);
}
