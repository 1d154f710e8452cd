#include "engine/sampler/sampler.h"

#include <math.h>

#include "engine/cruby/vm.h"

enum { RING_BYTES = 1 << 20, SMALLEST_VM_FRAME_BYTES = 7 * sizeof(pf2c_object), LARGEST_WALK = 1 << 22 };

/* Not round, so that samples never fall into step with work that repeats each millisecond. */
static const double PERIOD_SHARE_OF_INTERVAL = 0.98731;
/* CPU timers fire at most at the kernel tick. This is the usual one, fixed so that an interval behaves the same
 * on every machine. */
static const int64_t SHORTEST_COARSE_INTERVAL = 4 * PF2C_MILLISECOND;

_Atomic(pf2c_sampler *) pf2c_current_sampler;
atomic_bool pf2c_is_sampling;

static size_t whole_lines(size_t bytes) {
    return (bytes + 63) & ~(size_t)63;
}

static void *carve(char **next, size_t bytes) {
    void *piece = *next;
    *next += whole_lines(bytes);
    return piece;
}

/* A walk starts at the leaf, so to reach the root it needs room for the deepest stack that the VM can hold. */
size_t pf2c_sampler_walk_capacity(size_t vm_stack_bytes) {
    size_t frames = vm_stack_bytes / SMALLEST_VM_FRAME_BYTES + 1;
    return 2 * (frames < LARGEST_WALK ? frames : LARGEST_WALK); /* a block takes two entries */
}

pf2c_sampler *pf2c_sampler_new(const pf2c_settings *settings, size_t vm_stack_bytes) {
    size_t walk = pf2c_sampler_walk_capacity(vm_stack_bytes);
    size_t walker_bytes = PF2C_MAX_DEPTH * (sizeof(pf2c_object) + sizeof(int) + sizeof(pf2c_seen_frame)) +
                          whole_lines(walk * sizeof(pf2c_object)) + whole_lines(walk * sizeof(int));
    size_t bytes = sizeof(pf2c_sampler) + RING_BYTES + PF2C_WALKER_COUNT * walker_bytes;
    char *next = pf2c_os_map(bytes);
    if (!next) return NULL;

    pf2c_sampler *sampler = carve(&next, sizeof *sampler);
    pf2c_ring_init(&sampler->ring, carve(&next, RING_BYTES), RING_BYTES);
    for (pf2c_walker *walker = sampler->walkers; walker < sampler->walkers + PF2C_WALKER_COUNT; walker++) {
        walker->frames = carve(&next, PF2C_MAX_DEPTH * sizeof(pf2c_object));
        walker->lines = carve(&next, PF2C_MAX_DEPTH * sizeof(int));
        walker->walked = (pf2c_vm_stack){.capacity = (int)walk, .seen_capacity = PF2C_MAX_DEPTH};
        walker->walked.seen = carve(&next, PF2C_MAX_DEPTH * sizeof(pf2c_seen_frame));
        walker->walked.frames = carve(&next, walk * sizeof(pf2c_object));
        walker->walked.lines = carve(&next, walk * sizeof(int));
    }

    int64_t interval = llround(settings->interval_ms * 1000) * PF2C_MICROSECOND;
    sampler->mapped_bytes = bytes;
    sampler->settings = *settings;
    sampler->settings.native &= pf2c_vm.can_unwind;
    sampler->is_fine = interval < SHORTEST_COARSE_INTERVAL;
    sampler->cadence.period = (int64_t)((double)interval * PERIOD_SHARE_OF_INTERVAL);
    sampler->cadence.kernel_tick = pf2c_os_kernel_tick();
    sampler->density = 1;
    sampler->stalled_at = UINT64_MAX;
    sampler->reported.memory_before = pf2c_memory_in_use();
    sampler->reported.process_cpu = pf2c_clock_read(CLOCK_PROCESS_CPUTIME_ID);
    return sampler;
}

void pf2c_sampler_free(pf2c_sampler *sampler) {
    if (sampler) pf2c_os_unmap(sampler, sampler->mapped_bytes);
}

void pf2c_sampler_add_notice(const char *notice) {
    pf2c_lock(PF2C_LOCK_RECORDING);
    pf2c_sampler *sampler = pf2c_current_sampler;
    if (sampler) pf2c_profile_add_notice(&sampler->recording->profile, notice);
    pf2c_unlock(PF2C_LOCK_RECORDING);
}
