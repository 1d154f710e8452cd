/* The kernel's clocks, in nanoseconds. No state; runs anywhere. */
#ifndef PF2C_CORE_BASE_CLOCK_H
#define PF2C_CORE_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define PF2C_MICROSECOND INT64_C(1000)
#define PF2C_MILLISECOND INT64_C(1000000)
#define PF2C_SECOND INT64_C(1000000000)

static inline int64_t pf2c_clock_nanoseconds(struct timespec time) {
    return time.tv_sec * PF2C_SECOND + time.tv_nsec;
}

static inline struct timespec pf2c_clock_timespec(int64_t nanoseconds) {
    return (struct timespec){.tv_sec = nanoseconds / PF2C_SECOND, .tv_nsec = nanoseconds % PF2C_SECOND};
}

/* Rounds to the nearest, so that sums stay true. */
static inline int64_t pf2c_clock_microseconds(int64_t nanoseconds) {
    return (nanoseconds + PF2C_MICROSECOND / 2) / PF2C_MICROSECOND;
}

/* Zero for a clock that is gone, such as a dead thread's. */
static inline int64_t pf2c_clock_read(clockid_t clock) {
    struct timespec time = {0};
    return clock_gettime(clock, &time) == 0 ? pf2c_clock_nanoseconds(time) : 0;
}

static inline int64_t pf2c_clock_now(void) {
    return pf2c_clock_read(CLOCK_MONOTONIC);
}

/* Up to a kernel tick early, and several times cheaper where the system has such a clock. */
static inline int64_t pf2c_clock_roughly_now(void) {
#if defined(CLOCK_MONOTONIC_COARSE) && !defined(PF2C_POSIX)
    return pf2c_clock_read(CLOCK_MONOTONIC_COARSE);
#else
    return pf2c_clock_now();
#endif
}

/* A signal may cut it short. */
static inline void pf2c_clock_pause(int64_t nanoseconds) {
    struct timespec time = pf2c_clock_timespec(nanoseconds);
    nanosleep(&time, NULL);
}

#endif
