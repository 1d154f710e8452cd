/* The part of fake_vm.h that starts and stops recordings, and reads what they wrote. */
#include <stdio.h>
#include <string.h>

#include "core/store/reader.h"
#include "engine/adoption.h"
#include "engine/cruby/vm.h"
#include "support/fake_vm.h"

enum { SMALLEST_FRAME_BYTES = 56 };

static pf2c_spool spool;

bool fake_start(pf2c_settings settings, pf2c_error *error) {
    if (settings.interval_ms == 0) settings.interval_ms = 1e7;
    if (settings.flush_s == 0) settings.flush_s = 1e4;
    pf2c_engine_request request = {settings, &spool,
                                   .process = {pf2c_vm_main_thread(), (size_t)FAKE_MOST_DEPTH * SMALLEST_FRAME_BYTES,
                                               "ruby app.rb", "fake", "/fake/"}};
    if (!pf2c_spool_open_temporary(&spool, "/tmp", error)) return false;
    if (!pf2c_engine_start(&request, error)) {
        pf2c_spool_close(&spool);
        return false;
    }
    pf2c_adopt_thread(pf2c_vm_current_thread(), 0, false);
    pf2c_engine_begin_counting();
    return true;
}

bool fake_load(const pf2c_buffer *chunks, pf2c_profile *profile) {
    pf2c_error error;
    pf2c_profile_init(profile);
    pf2c_reader *reader = pf2c_reader_new(profile);
    pf2c_reader_input *input = pf2c_reader_open(reader, "fake");
    bool is_whole = pf2c_reader_feed(input, chunks->bytes, chunks->size, &error) && pf2c_reader_finish(input, &error) &&
                    pf2c_reader_warning_count(reader) == 0;
    pf2c_reader_free(reader);
    return is_whole;
}

/* Frees `unwritten`. */
static bool load_with_file(pf2c_buffer *unwritten, pf2c_profile *profile) {
    pf2c_error error;
    pf2c_spill chunks = {0};
    bool is_read = pf2c_spool_read(&spool, &chunks, &error);
    pf2c_buffer_append(&chunks.tail, unwritten->bytes, unwritten->size);
    is_read &= fake_load(&chunks.tail, profile);
    pf2c_spill_free(&chunks);
    pf2c_buffer_free(unwritten);
    return is_read;
}

bool fake_snapshot(pf2c_profile *profile) {
    pf2c_buffer unwritten = {0};
    bool is_taken = pf2c_engine_snapshot(&unwritten);
    return load_with_file(&unwritten, profile) && is_taken;
}

bool fake_stop(pf2c_profile *profile) {
    pf2c_buffer unwritten = {0};
    pf2c_error error;
    pf2c_engine_refresh();
    pf2c_engine *stopped = pf2c_engine_stop();
    fake_source.holds_background = false;
    pf2c_engine_await(stopped, 100 * PF2C_SECOND);
    bool is_saved = pf2c_lifecycle_finish(stopped, &unwritten, &error) && !error.message[0];
    is_saved &= load_with_file(&unwritten, profile);
    pf2c_spool_close(&spool);
    return is_saved;
}

void fake_describe_stack(const pf2c_profile *profile, uint32_t node, pf2c_buffer *text) {
    if (node == 0) return;
    const pf2c_node *top = pf2c_profile_node(profile, node);
    char line[16];
    (void)snprintf(line, sizeof line, ":%u", top->line);
    fake_describe_stack(profile, top->parent, text);
    if (top->parent) pf2c_buffer_append_text(text, ";");
    pf2c_buffer_append_text(text, pf2c_profile_text(profile, pf2c_profile_frame(profile, top->frame)->name));
    pf2c_buffer_append_text(text, line);
}

int64_t fake_weight(const pf2c_profile *profile, const char *metric, const char *stack) {
    uint32_t id = pf2c_profile_find_metric(profile, metric);
    int64_t sum = 0;
    pf2c_buffer text = {0};
    for (pf2c_sample_cursor cursor = {0}; pf2c_samples_next(&profile->samples, &cursor); text.size = 0) {
        if (stack[0]) fake_describe_stack(profile, cursor.sample.node, &text);
        pf2c_buffer_append(&text, "", 1);
        if (strstr((const char *)text.bytes, stack)) sum += pf2c_sample_weight(&cursor.sample, id);
    }
    pf2c_buffer_free(&text);
    return sum;
}
