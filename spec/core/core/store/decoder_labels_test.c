/* What is only known later, and so stands in a later chunk or file: labels and frees. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include "core/store/chunk.h"
#include "support/recordings.h"
#include "support/sketch.h"

#define LABELS(...) sketch_labels(&profile, (const char *const[]){__VA_ARGS__, NULL})

static pf2c_profile profile;
static pf2c_encoder *encoder;
static pf2c_buffer chunks[3];
static loaded result;
static char *description;

static void start(void) {
    sketch_init(&profile, "cpu");
    encoder = new_encoder();
}

static void finish(void) {
    pf2c_profile_free(&profile);
    pf2c_profile_free(&result.profile);
    pf2c_encoder_free(encoder);
    pf2c_memory_free(description);
    for (size_t at = 0; at < PF2C_COUNT_OF(chunks); at++) pf2c_buffer_free(&chunks[at]);
}

TestSuite(decoder_labels, .init = start, .fini = finish);

static void flush(int chunk) {
    pf2c_profile_process(&profile, 0)->end += 1000;
    append_chunks(encoder, &profile, false, &chunks[chunk]);
    pf2c_profile_clear_events(&profile);
}

static void amend(const char *block, const char *key, const char *value) {
    pf2c_label pair = *pf2c_profile_label(&profile, LABELS(key, value));
    pf2c_profile_amend_labels(&profile, pf2c_profile_intern_text(&profile, block), pair.key, pair.value);
}

/* `order` is the chunks to read, as digits. */
static const char *read_back(const char *order) {
    pf2c_buffer file = {0};
    for (; *order; order++) pf2c_buffer_append(&file, chunks[*order - '0'].bytes, chunks[*order - '0'].size);
    pf2c_profile_free(&result.profile);
    pf2c_memory_free(description);
    result = load(&file);
    cr_assert(result.ok, "%s", result.error.message);
    pf2c_buffer_free(&file);
    return description = describe_profile(&result.profile);
}

Test(decoder_labels, an_amendment_reaches_earlier_samples_and_markers_of_its_block_alone) {
    uint32_t outer = LABELS("method", "GET", "", "1");
    sketch_add(&profile, (pf2c_sample){.duration = 1, .labels = outer});
    sketch_add(&profile, (pf2c_sample){.duration = 2, .labels = LABELS("method", "GET", "", "1", "route", "inner")});
    sketch_add(&profile, (pf2c_sample){.duration = 3, .labels = LABELS("method", "GET", "", "2")});
    pf2c_profile_add_marker(&profile, (pf2c_marker){SKETCH_START, .name = 1, .labels = outer});
    flush(0);
    amend("1", "route", "/cart");
    flush(1);

    assert_includes(read_back("0"), "'cpu'=1 '' 'method' 'GET'\n");
    const char *text = read_back("01");
    assert_includes(text, "'cpu'=1 '' 'route' '/cart' 'method' 'GET'\n");
    assert_includes(text, "'cpu'=2 '' 'route' 'inner' 'route' '/cart' 'method' 'GET'\n");
    assert_includes(text, "'cpu'=3 '' 'method' 'GET'\n");
    assert_includes(text, " in 'route' '/cart' 'method' 'GET'\n");
}

Test(decoder_labels, the_latest_value_wins_across_resets_and_in_any_order) {
    sketch_add(&profile, (pf2c_sample){.duration = 1, .labels = LABELS("", "1")});
    flush(0);
    for (int chunk = 1; chunk <= 2; chunk++) {
        pf2c_encoder_reset(encoder);
        amend("1", "route", chunk == 1 ? "/first" : "/second");
        flush(chunk);
    }
    static const char *const orders[] = {"012", "210", "102", "0121"};
    for (size_t at = 0; at < PF2C_COUNT_OF(orders); at++) {
        const char *text = read_back(orders[at]);
        assert_includes(text, "'cpu'=1 '' 'route' '/second'\n");
    }
}

Test(decoder_labels, a_lost_amendment_leaves_the_other_labels) {
    sketch_add(&profile, (pf2c_sample){.duration = 1, .labels = LABELS("method", "GET", "", "1")});
    flush(0);
    uint32_t route = pf2c_profile_intern_text(&profile, "route");
    flush(1);
    pf2c_profile_amend_labels(&profile, pf2c_profile_intern_text(&profile, "1"), route, route);
    flush(2);
    const char *text = read_back("02");
    assert_includes(text, "'cpu'=1 '' 'method' 'GET'\n");
}

Test(decoder_labels, amendments_cannot_make_a_set_too_deep) {
    sketch_add(&profile, (pf2c_sample){.duration = 1, .labels = LABELS("", "1")});
    for (int at = 0; at <= PF2C_MAX_LABEL_DEPTH; at++) {
        char key[16];
        (void)snprintf(key, sizeof key, "key%d", at);
        amend("1", key, "value");
    }
    flush(0);
    assert_refused(&chunks[0], "1024 labels in a set");
}

Test(decoder_labels, a_free_counts_from_a_later_file_and_only_in_its_process) {
    uint64_t allocation = sketch_allocation(&profile, "a:1", "String", 1, 40);
    sketch_allocation(&profile, "a:1", "String", 1, 2);
    flush(0);
    int64_t freed_at = pf2c_profile_process(&profile, 0)->end;
    for (int chunk = 1; chunk <= 2; chunk++) {
        pf2c_encoder_free(encoder);
        encoder = new_encoder();
        pf2c_profile_process(&profile, 0)->key = (uint64_t)chunk;
        pf2c_profile_add_free(&profile, (pf2c_free){freed_at, allocation, 0});
        flush(chunk);
    }
    read_back("02");
    cr_assert_eq(live_weight(&result.profile, INT64_MAX), 42);
    read_back("10");
    cr_assert_eq(live_weight(&result.profile, freed_at), 42);
    cr_assert_eq(live_weight(&result.profile, INT64_MAX), 2);
}
