#include "core/base/sha256.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK_BYTES = 64, ROUNDS = 64, STATE_WORDS = 8, LENGTH_BYTES = 8 };

static const uint32_t round_constants[ROUNDS] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

static uint32_t rotate(uint32_t word, unsigned bits) {
    return word >> bits | word << (32 - bits);
}

static void expand(const uint8_t *block, uint32_t words[ROUNDS]) {
    for (size_t at = 0; at < 16; at++, block += 4) {
        words[at] = (uint32_t)block[0] << 24 | (uint32_t)block[1] << 16 | (uint32_t)block[2] << 8 | block[3];
    }
    for (size_t at = 16; at < ROUNDS; at++) {
        uint32_t early = words[at - 15];
        uint32_t late = words[at - 2];
        words[at] = words[at - 16] + (rotate(early, 7) ^ rotate(early, 18) ^ early >> 3) + words[at - 7] +
                    (rotate(late, 17) ^ rotate(late, 19) ^ late >> 10);
    }
}

static void absorb(uint32_t state[STATE_WORDS], const uint8_t *block) {
    uint32_t words[ROUNDS];
    expand(block, words);
    struct {
        uint32_t a, b, c, d, e, f, g, h;
    } v = {state[0], state[1], state[2], state[3], state[4], state[5], state[6], state[7]};
    for (size_t round = 0; round < ROUNDS; round++) {
        uint32_t choice = v.h + (rotate(v.e, 6) ^ rotate(v.e, 11) ^ rotate(v.e, 25)) + ((v.e & v.f) ^ (~v.e & v.g)) +
                          round_constants[round] + words[round];
        uint32_t majority =
            (rotate(v.a, 2) ^ rotate(v.a, 13) ^ rotate(v.a, 22)) + ((v.a & v.b) ^ (v.a & v.c) ^ (v.b & v.c));
        v = (__typeof__(v)){choice + majority, v.a, v.b, v.c, v.d + choice, v.e, v.f, v.g};
    }
    const uint32_t mixed[STATE_WORDS] = {v.a, v.b, v.c, v.d, v.e, v.f, v.g, v.h};
    for (size_t at = 0; at < STATE_WORDS; at++) state[at] += mixed[at];
}

void pf2c_sha256(const void *bytes, size_t size, uint8_t digest[PF2C_SHA256_BYTES]) {
    uint32_t state[STATE_WORDS] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                   0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
    size_t left = size % BLOCK_BYTES;
    for (size_t at = 0; at < size - left; at += BLOCK_BYTES) absorb(state, (const uint8_t *)bytes + at);

    uint8_t tail[2 * BLOCK_BYTES] = {0};
    if (left) memcpy(tail, (const uint8_t *)bytes + size - left, left);
    tail[left] = 0x80;
    size_t tail_size = left < BLOCK_BYTES - LENGTH_BYTES ? BLOCK_BYTES : sizeof tail;
    for (size_t at = 0; at < LENGTH_BYTES; at++) tail[tail_size - 1 - at] = (uint8_t)((uint64_t)size * 8 >> 8 * at);
    for (size_t at = 0; at < tail_size; at += BLOCK_BYTES) absorb(state, tail + at);

    for (size_t at = 0; at < PF2C_SHA256_BYTES; at++) digest[at] = (uint8_t)(state[at / 4] >> (24 - at % 4 * 8));
}

bool pf2c_sha256_read_file(const char *path, uint8_t digest[PF2C_SHA256_BYTES], pf2c_buffer *contents) {
    /* Check the file's type first: merely opening a device or a FIFO can have effects. */
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > PF2C_SHA256_MAX_FILE_BYTES)
        return false;
    size_t size = (size_t)status.st_size;
    uint8_t *room = pf2c_buffer_room(contents, size);
    int file = room ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    if (file < 0) return false;
    bool whole = read(file, room, size) == (ssize_t)size;
    close(file);
    if (!whole) return false;
    pf2c_sha256(room, size, digest);
    contents->size += size;
    return true;
}

bool pf2c_sha256_file(const char *path, uint8_t digest[PF2C_SHA256_BYTES]) {
    pf2c_buffer contents = {0};
    bool hashed = pf2c_sha256_read_file(path, digest, &contents);
    pf2c_buffer_free(&contents);
    return hashed;
}
