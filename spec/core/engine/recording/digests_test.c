#include "engine/recording/digests.h"

#include <criterion/criterion.h>
#include <unistd.h>

#include "core/base/locks.h"
#include "core/base/sha256.h"

static bool finds(const char *path, uint64_t recording, const char *text) {
    uint8_t found[PF2C_DIGEST_BYTES], expected[PF2C_SHA256_BYTES];
    pf2c_sha256((const uint8_t *)text, strlen(text), expected);
    pf2c_lock(PF2C_LOCK_RECORDING);
    bool is_found = pf2c_digests_find(path, recording, found);
    pf2c_unlock(PF2C_LOCK_RECORDING);
    return is_found && memcmp(found, expected, sizeof found) == 0;
}

Test(digests, show_a_change_only_to_a_later_recording) {
    char path[] = "/tmp/pf2c-digests-XXXXXX";
    int file = mkstemp(path);
    cr_assert_eq(pwrite(file, "old", 3, 0), 3);
    cr_expect(finds(path, 1, "old"));
    cr_assert_eq(pwrite(file, "new", 3, 0), 3);
    cr_expect(finds(path, 1, "old"));
    cr_expect(finds(path, 2, "new"));
    close(file);
    unlink(path);
    cr_expect(finds(path, 2, "new"));
    cr_expect_not(finds(path, 3, "new"));
}
