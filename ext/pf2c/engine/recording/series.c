#include "engine/recording/series.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "engine/recording/series_budget.h"

enum {
    OPEN_FLAGS = O_RDWR | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK,
    /* Room is made a file at a time, so none may be a large share of it. */
    PARTS_IN_BUDGET = 8,
    LARGEST_PART_BYTES = 32 * 1000 * 1000,
    MOST_PARTS = 1000000,
    NAME_BYTES = 128,
};

int64_t pf2c_series_period_at(const pf2c_rotation *rotation, int64_t wall) {
    return wall / PF2C_SECOND / rotation->period_s * rotation->period_s;
}

static bool is_full(const pf2c_rotation *rotation, const struct stat *status) {
    return status->st_size >= LARGEST_PART_BYTES || status->st_size >= rotation->most_bytes / PARTS_IN_BUDGET;
}

/* Not gmtime_r, which takes a lock that a fork at that moment would leave held in the child. */
static struct tm calendar_of(int64_t seconds) {
    enum { DAY = 86400, HOUR = 3600, MINUTE = 60, FEBRUARY = 1 };
    static const int month_days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    struct tm time = {.tm_year = 1970,
                      .tm_mday = (int)(seconds / DAY),
                      .tm_hour = (int)(seconds % DAY / HOUR),
                      .tm_min = (int)(seconds % HOUR / MINUTE),
                      .tm_sec = (int)(seconds % MINUTE)};
    for (;;) {
        bool is_leap = time.tm_year % 4 == 0 && (time.tm_year % 100 != 0 || time.tm_year % 400 == 0);
        int days = month_days[time.tm_mon] + (time.tm_mon == FEBRUARY && is_leap);
        if (time.tm_mday < days) return time;
        time.tm_mday -= days;
        time.tm_mon = (time.tm_mon + 1) % 12;
        time.tm_year += time.tm_mon == 0;
    }
}

static void name_file(const pf2c_rotation *rotation, const pf2c_series_file *file, char name[NAME_BYTES]) {
    char part[sizeof ".4294967295"] = "";
    if (file->part) (void)snprintf(part, sizeof part, ".%u", file->part);
    struct tm time = calendar_of(file->period);
    (void)snprintf(name, NAME_BYTES, "pf2c-%04d%02d%02dT%02d%02d%02dZ-%llds-%08x%s.msgpack", time.tm_year,
                   time.tm_mon + 1, time.tm_mday + 1, time.tm_hour, time.tm_min, time.tm_sec,
                   (long long)rotation->period_s, rotation->id, part);
}

static int open_file(int directory, const char *name, int more_flags) {
    if (directory < 0) return -1;
    return pf2c_held_file_move_out_of_the_way(openat(directory, name, OPEN_FLAGS | more_flags, 0666));
}

static void close_if_open(int descriptor) {
    if (descriptor >= 0) close(descriptor);
}

static bool read_head(int descriptor, uint8_t head[PF2C_CHUNK_HEADER_BYTES]) {
    return pread(descriptor, head, PF2C_CHUNK_HEADER_BYTES, 0) == PF2C_CHUNK_HEADER_BYTES;
}

pf2c_series_file_state pf2c_series_look_at(pf2c_rotation *rotation, const pf2c_series_file *file) {
    if (!file->is_begun) return PF2C_SERIES_FILE_HAS_ROOM;
    char name[NAME_BYTES];
    name_file(rotation, file, name);
    int directory = pf2c_rotation_open_directory(rotation);
    int descriptor = open_file(directory, name, 0);
    close_if_open(directory);
    if (descriptor < 0) return PF2C_SERIES_FILE_IS_GONE;

    uint8_t head[PF2C_CHUNK_HEADER_BYTES];
    struct stat status;
    bool is_same =
        read_head(descriptor, head) && memcmp(head, file->head, sizeof head) == 0 && fstat(descriptor, &status) == 0;
    close(descriptor);
    if (!is_same) return PF2C_SERIES_FILE_IS_GONE;
    return is_full(rotation, &status) ? PF2C_SERIES_FILE_IS_FULL : PF2C_SERIES_FILE_HAS_ROOM;
}

/* A worker that has changed its user may not be let into its master's part. */
static bool can_join(const pf2c_rotation *rotation, int directory, const char *name) {
    struct stat status;
    if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0) return true;
    return S_ISREG(status.st_mode) && !is_full(rotation, &status) &&
           (faccessat(directory, name, R_OK | W_OK, AT_EACCESS) == 0 || errno != EACCES);
}

static int open_to_append(pf2c_rotation *rotation, int directory, pf2c_series_file *file, char name[NAME_BYTES]) {
    if (directory < 0) return -1;
    for (;; file->part++) {
        name_file(rotation, file, name);
        if (file->is_begun || file->part == MOST_PARTS || can_join(rotation, directory, name)) break;
    }
    int descriptor = open_file(directory, name, O_CREAT);
    if (pf2c_held_file_keep(&rotation->last_file, descriptor)) rotation->has_overrun = false;
    return descriptor;
}

void pf2c_series_open(pf2c_rotation *rotation) {
    char name[NAME_BYTES];
    pf2c_series_file file = {.period = pf2c_series_period_at(rotation, pf2c_clock_read(CLOCK_REALTIME))};
    int directory = pf2c_rotation_open_directory(rotation);
    close_if_open(open_to_append(rotation, directory, &file, name));
    close_if_open(directory);
    rotation->first_period = file.period;
}

static int64_t size_of(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 ? status.st_size : -1;
}

/* Gives how much was written. If that is too little, errno says why. */
static ssize_t write_chunks(int descriptor, const pf2c_buffer *chunks) {
    ssize_t written = write(descriptor, chunks->bytes, chunks->size);
    if (written != (ssize_t)chunks->size) pf2c_spool_explain_short_write(descriptor, written);
    return written;
}

/* Such a process cannot delete files either, so this one may not grow past the limit for the whole directory. */
static bool append_to_last_file(pf2c_rotation *rotation, pf2c_series_file *file, const pf2c_buffer *chunks,
                                pf2c_error *error) {
    int descriptor = pf2c_held_file_descriptor(&rotation->last_file);
    struct stat status;
    file->is_refused = fstat(descriptor, &status) == 0 && status.st_nlink > 0 &&
                       status.st_size + (int64_t)chunks->size <= rotation->most_bytes;
    rotation->has_overrun |= file->is_refused;
    errno = EACCES;
    return (file->is_refused && write_chunks(descriptor, chunks) == (ssize_t)chunks->size) ||
           pf2c_held_file_fail(rotation->directory, error);
}

static bool append_in(pf2c_rotation *rotation, int directory, pf2c_series_file *file, const pf2c_buffer *chunks,
                      pf2c_error *error) {
    char name[NAME_BYTES];
    int descriptor = open_to_append(rotation, directory, file, name);
    if (descriptor < 0 && errno == EACCES) {
        file->is_begun = false;
        return append_to_last_file(rotation, file, chunks, error);
    }
    if (descriptor < 0) return pf2c_held_file_fail(rotation->directory, error);

    pf2c_series_budget_spend(rotation, directory, name, size_of(descriptor), (int64_t)chunks->size);
    ssize_t written = write_chunks(descriptor, chunks);
    bool is_whole = written == (ssize_t)chunks->size || pf2c_held_file_fail(rotation->directory, error);
    if (is_whole && !file->is_begun) file->is_begun = read_head(descriptor, file->head);
    /* A file that holds only the beginning of a chunk is no profile. */
    if (!is_whole && size_of(descriptor) == (written < 0 ? 0 : written)) unlinkat(directory, name, 0);
    close(descriptor);
    return is_whole;
}

bool pf2c_series_append(pf2c_rotation *rotation, pf2c_series_file *file, const pf2c_buffer *chunks, pf2c_error *error) {
    if (file->is_refused) return append_to_last_file(rotation, file, chunks, error);
    int directory = pf2c_rotation_open_directory(rotation);
    bool is_whole = append_in(rotation, directory, file, chunks, error);
    close_if_open(directory);
    return is_whole;
}
