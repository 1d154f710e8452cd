/* Producers on several threads race one consumer through a small ring. Each record must arrive once, whole and in its
 * producer's order. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

#include "engine/recording/ring.h"

enum { PRODUCERS = 3, RECORDS_EACH = 30000, CAPACITY = 4096, MOST_WORDS = 40 };

typedef struct {
    uint32_t producer;
    uint32_t number;
    uint32_t words[];
} record;

static _Alignas(8) uint8_t memory[CAPACITY];
static pf2c_ring ring;

static void *produce(void *argument) {
    uint32_t producer = *(const uint32_t *)argument;
    for (uint32_t number = 0; number < RECORDS_EACH; number++) {
        size_t size = sizeof(record) + number % MOST_WORDS * sizeof(uint32_t);
        record *next = NULL;
        while (!(next = pf2c_ring_reserve(&ring, size))) sched_yield();
        *next = (record){producer, number};
        for (uint32_t at = 0; at < number % MOST_WORDS; at++) next->words[at] = number ^ at;
        pf2c_ring_commit(next, size);
    }
    return NULL;
}

static size_t count_faults(const record *next, uint32_t expected[PRODUCERS]) {
    size_t faults = next->producer >= PRODUCERS || next->number != expected[next->producer]++;
    for (uint32_t at = 0; at < next->number % MOST_WORDS; at++) faults += next->words[at] != (next->number ^ at);
    return faults;
}

int main(void) {
    pthread_t threads[PRODUCERS];
    uint32_t names[PRODUCERS];
    uint32_t expected[PRODUCERS] = {0};
    pf2c_ring_init(&ring, memory, CAPACITY);
    for (uint32_t at = 0; at < PRODUCERS; at++) {
        names[at] = at;
        if (pthread_create(&threads[at], NULL, produce, &names[at]) != 0) return 1;
    }

    size_t faults = 0;
    uint64_t position = 0;
    for (size_t left = (size_t)PRODUCERS * RECORDS_EACH; left > 0;) {
        const record *next = pf2c_ring_next(&ring, &position);
        if (next) faults += count_faults(next, expected);
        pf2c_ring_release(&ring, position);
        left -= next != NULL;
        if (!next) sched_yield();
    }
    for (size_t at = 0; at < PRODUCERS; at++) pthread_join(threads[at], NULL);
    printf("ring: %d records, %zu faults\n", PRODUCERS * RECORDS_EACH, faults);
    return faults != 0 || pf2c_ring_used(&ring) != 0;
}
