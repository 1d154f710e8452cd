#include "engine/sampler/source.h"

#include "engine/os/own_calls.h"

const pf2c_sample_source *const *pf2c_sources;
atomic_bool pf2c_sources_await_job;

static atomic_bool refreshes_on_waking;
static atomic_bool refreshes_in_job;

uint32_t pf2c_sources_index(const pf2c_sample_source *source) {
    uint32_t index = 0;
    while (pf2c_sources[index] != source) index++;
    return index;
}

void pf2c_sources_refresh(bool wants_result) {
    for (const pf2c_sample_source *const *source = pf2c_sources; *source && pf2c_is_sampling; source++) {
        if ((*source)->refresh) (*source)->refresh(wants_result);
    }
}

void pf2c_sources_request_refresh(void) {
    refreshes_in_job = true;
    pf2c_vm_trigger_job();
}

void pf2c_sources_request_refresh_on_waking(void) {
    refreshes_on_waking = true;
}

void pf2c_sources_on_waking(void) {
    if (atomic_load_explicit(&refreshes_on_waking, memory_order_relaxed) &&
        atomic_exchange(&refreshes_on_waking, false))
        pf2c_sources_request_refresh();
}

static void refresh(void) {
    refreshes_in_job = false;
    pf2c_sources_refresh(false);
}

void pf2c_sources_on_job(void) {
    if (!refreshes_in_job || !pf2c_is_sampling) return;
    pf2c_own_calls_begin();
    pf2c_vm_run_in_job(refresh);
    pf2c_own_calls_end();
}
