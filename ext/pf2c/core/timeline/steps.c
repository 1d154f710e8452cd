#include "core/timeline/steps.h"

#include <string.h>

static const struct {
    const char *word;
    const char *keys[2];
} known_steps[PF2C_STEP_COUNT] = {
    [PF2C_STEP_SQL] = {"sql", {"sql"}},
    [PF2C_STEP_CACHE] = {"cache", {"store", "hit"}},
    [PF2C_STEP_RENDER] = {"render", {"kind"}},
    [PF2C_STEP_ENQUEUE] = {"enqueue", {"queue", "count"}},
    [PF2C_STEP_REQUIRE] = {"require", {"failed"}},
    [PF2C_STEP_HTTP] = {"http", {"method"}},
    [PF2C_STEP_POOL] = {"pool", {"pool"}},
    [PF2C_STEP_INITIALIZER] = {"initializer", {"source"}},
    [PF2C_STEP_LET] = {"let", {"source"}},
    [PF2C_STEP_HOOK] = {"hook", {"source"}},
};

uint32_t pf2c_steps_key(const pf2c_profile *profile, const char *key) {
    return key ? pf2c_string_pool_find(&profile->strings, key, strlen(key)) : PF2C_NO_ID;
}

uint32_t pf2c_steps_value(const pf2c_profile *profile, uint32_t set, uint32_t key) {
    while (set != 0 && key != PF2C_NO_ID) {
        pf2c_label pair = pf2c_profile_pair(profile, set);
        if (pair.key == key) return pair.value;
        set = pair.parent;
    }
    return PF2C_NO_ID;
}

bool pf2c_steps_init(pf2c_steps *steps, const pf2c_profile *profile) {
    *steps = (pf2c_steps){profile, pf2c_memory_zeroed(profile->strings.starts.count, sizeof *steps->by_name)};
    for (size_t step = 0; step < PF2C_STEP_COUNT; step++) {
        for (size_t at = 0; at < PF2C_COUNT_OF(steps->keys[step]); at++) {
            steps->keys[step][at] = pf2c_steps_key(profile, known_steps[step].keys[at]);
        }
    }
    return steps->by_name != NULL;
}

void pf2c_steps_free(pf2c_steps *steps) {
    pf2c_memory_free(steps->by_name);
    steps->by_name = NULL;
}

static pf2c_step step_of_name(const char *name) {
    size_t length = strcspn(name, " ");
    for (pf2c_step step = 0; step < PF2C_STEP_COUNT; step++) {
        const char *word = known_steps[step].word;
        if (word && strncmp(word, name, length) == 0 && word[length] == '\0') return step;
    }
    return PF2C_STEP_NONE;
}

pf2c_step pf2c_steps_kind(const pf2c_steps *steps, const pf2c_marker *marker) {
    if (marker->category == PF2C_CATEGORY_QUEUE) return PF2C_STEP_QUEUE;
    if (marker->category != PF2C_CATEGORY_MARK) return PF2C_STEP_NONE;
    uint8_t *known = &steps->by_name[marker->name];
    if (*known == 0) *known = (uint8_t)(step_of_name(pf2c_profile_text(steps->profile, marker->name)) + 1);
    pf2c_step step = (pf2c_step)(*known - 1);
    /* A require that succeeds has no data. */
    if (step == PF2C_STEP_NONE || (step == PF2C_STEP_REQUIRE && marker->data == 0)) return step;

    for (size_t at = 0; at < PF2C_COUNT_OF(steps->keys[step]); at++) {
        if (pf2c_steps_value(steps->profile, marker->data, steps->keys[step][at]) != PF2C_NO_ID) return step;
    }
    return PF2C_STEP_NONE;
}

pf2c_step pf2c_steps_of_method(const char *name) {
    static const char *const drivers[] = {"PG::", "Mysql2::", "Trilogy#", "SQLite3::"};
    for (size_t at = 0; at < PF2C_COUNT_OF(drivers); at++) {
        if (strncmp(name, drivers[at], strlen(drivers[at])) == 0) return PF2C_STEP_SQL;
    }
    if (strcmp(name, "ActiveRecord::ConnectionAdapters::AbstractAdapter#log") == 0) return PF2C_STEP_SQL;
    return strncmp(name, "Net::HTTP", strlen("Net::HTTP")) == 0 ? PF2C_STEP_HTTP : PF2C_STEP_NONE;
}
