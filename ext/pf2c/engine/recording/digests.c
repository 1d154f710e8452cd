#include "engine/recording/digests.h"

#include <string.h>
#include <sys/stat.h>

#include "core/base/clock.h"
#include "core/base/locks.h"
#include "core/base/random.h"
#include "core/base/sha256.h"

enum { MOST_DIGESTS = 1 << 14 };
/* A file system's clock may move in steps this long, within which a file can change unseen. */
static const time_t TIME_STEP_S = 2;

typedef struct {
    uint64_t path_hash;
    uint64_t recording;
    uint64_t version; /* zero if there is no telling */
    uint8_t digest[PF2C_DIGEST_BYTES];
} known_digest;

static pf2c_table digests = {.row_size = sizeof(known_digest), .key_size = offsetof(known_digest, recording)};

static uint64_t hash_of(const char *path) {
    uint64_t hash = 0;
    for (; *path; path++) hash = pf2c_random_mix(hash + (uint8_t)*path);
    return hash;
}

/* By the time of its last change of any kind, which no program can set back. */
static uint64_t version_of(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || status.st_ctime + TIME_STEP_S >= pf2c_clock_read(CLOCK_REALTIME) / PF2C_SECOND)
        return 0;
    return pf2c_random_mix(pf2c_random_mix(pf2c_random_mix(status.st_ino) + (uint64_t)status.st_size) +
                           (uint64_t)status.st_ctime);
}

static bool renew(known_digest *known, const char *path, uint64_t recording) {
    pf2c_unlock(PF2C_LOCK_RECORDING);
    uint64_t version = version_of(path);
    bool is_known = (version && version == known->version) || pf2c_sha256_file(path, known->digest);
    pf2c_lock(PF2C_LOCK_RECORDING);
    if (!is_known) return false;
    known->version = version;
    known->recording = recording;
    if (digests.count == MOST_DIGESTS) pf2c_table_free(&digests);
    uint32_t id = pf2c_table_intern(&digests, known);
    if (id != PF2C_NO_ID) *(known_digest *)pf2c_table_row(&digests, id) = *known;
    return true;
}

bool pf2c_digests_find(const char *path, uint64_t recording, uint8_t digest[PF2C_DIGEST_BYTES]) {
    known_digest known = {hash_of(path)};
    uint32_t id = pf2c_table_find(&digests, &known);
    if (id != PF2C_NO_ID) known = *(const known_digest *)pf2c_table_row(&digests, id);
    if (known.recording != recording && !renew(&known, path, recording)) return false;
    memcpy(digest, known.digest, sizeof known.digest);
    return true;
}
