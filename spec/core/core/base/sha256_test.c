#include "core/base/sha256.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *hex(const uint8_t digest[PF2C_SHA256_BYTES]) {
    static char text[2 * PF2C_SHA256_BYTES + 1];
    for (size_t at = 0; at < PF2C_SHA256_BYTES; at++) (void)snprintf(text + 2 * at, 3, "%02x", digest[at]);
    return text;
}

/* What sha256sum gives for runs of "a", on each side of where the padding needs another block. */
static const struct {
    size_t length;
    const char *digest;
} known[] = {
    {0, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"},
    {55, "9f4390f8d30c2dd92ec9f095b65e2b9ae9b0a925a5258e241c9f1e910f734318"},
    {56, "b35439a4ac6f0948b6d6f9e3c6af0f5f590ce20f1bde7090ef7970686ec6738a"},
    {63, "7d3e74a05d7db15bce4ad9ec0658ea98e3f06eeecf16b4c6fff2da457ddc2f34"},
    {64, "ffe054fe7ae0cb6dc65c3af9b61d5209f439851db43d0ba5997337df154668eb"},
    {100000, "6d1cf22d7cc09b085dfc25ee1a1f3ae0265804c607bc2074ad253bcc82fd81ee"},
};

Test(sha256, hashes_memory_and_files_as_sha256sum_does) {
    static char letters[100000];
    memset(letters, 'a', sizeof letters);
    for (size_t at = 0; at < sizeof known / sizeof *known; at++) {
        uint8_t digest[PF2C_SHA256_BYTES];
        pf2c_sha256(letters, known[at].length, digest);
        cr_assert_str_eq(hex(digest), known[at].digest);

        char path[] = "/tmp/pf2c-sha256-XXXXXX";
        int file = mkstemp(path);
        cr_assert_eq(write(file, letters, known[at].length), (ssize_t)known[at].length);
        pf2c_buffer contents = {0};
        memset(digest, 0, sizeof digest);
        cr_expect(pf2c_sha256_read_file(path, digest, &contents));
        cr_expect_str_eq(hex(digest), known[at].digest);
        cr_expect_eq(contents.size, known[at].length);
        pf2c_buffer_free(&contents);
        close(file);
        unlink(path);
    }
}

Test(sha256, reads_only_regular_files_within_the_limit) {
    uint8_t digest[PF2C_SHA256_BYTES];
    char path[] = "/tmp/pf2c-sha256-XXXXXX";
    int file = mkstemp(path);
    cr_assert_eq(ftruncate(file, PF2C_SHA256_MAX_FILE_BYTES + 1), 0);
    cr_expect_not(pf2c_sha256_file(path, digest));
    close(file);
    unlink(path);
    cr_expect_not(pf2c_sha256_file(path, digest));
    cr_expect_not(pf2c_sha256_file(".", digest));
    cr_assert_eq(mkfifo(path, 0600), 0);
    cr_expect_not(pf2c_sha256_file(path, digest));
    unlink(path);
}
