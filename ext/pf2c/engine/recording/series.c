#include "engine/recording/series.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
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

static bool name_file(const pf2c_rotation *rotation, const pf2c_series_file *file, char path[PATH_MAX]) {
    char part[sizeof ".4294967295"] = "";
    if (file->part) (void)snprintf(part, sizeof part, ".%u", file->part);
    struct tm time = calendar_of(file->period);
    errno = ENAMETOOLONG;
    return snprintf(path, PATH_MAX, "%s/pf2c-%04d%02d%02dT%02d%02d%02dZ-%llds-%08x%s.msgpack", rotation->directory,
                    time.tm_year, time.tm_mon + 1, time.tm_mday + 1, time.tm_hour, time.tm_min, time.tm_sec,
                    (long long)rotation->period_s, rotation->id, part) < PATH_MAX;
}

static int open_file(const char *path, int more_flags) {
    return pf2c_spool_move_out_of_the_way(open(path, OPEN_FLAGS | more_flags, 0666));
}

static bool read_head(int descriptor, uint8_t head[PF2C_CHUNK_HEADER_BYTES]) {
    return pread(descriptor, head, PF2C_CHUNK_HEADER_BYTES, 0) == PF2C_CHUNK_HEADER_BYTES;
}

pf2c_series_file_state pf2c_series_look_at(const pf2c_rotation *rotation, const pf2c_series_file *file) {
    if (!file->is_begun) return PF2C_SERIES_FILE_HAS_ROOM;
    char path[PATH_MAX];
    int descriptor = name_file(rotation, file, path) ? open_file(path, 0) : -1;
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
static bool can_join(const pf2c_rotation *rotation, const char *path) {
    struct stat status;
    if (lstat(path, &status) != 0) return true;
    return S_ISREG(status.st_mode) && !is_full(rotation, &status) &&
           (faccessat(AT_FDCWD, path, R_OK | W_OK, AT_EACCESS) == 0 || errno != EACCES);
}

static void make_directories_for(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

static int open_to_append(const pf2c_rotation *rotation, pf2c_series_file *file, char path[PATH_MAX]) {
    for (;; file->part++) {
        if (!name_file(rotation, file, path)) return -1;
        if (file->is_begun || file->part == MOST_PARTS || can_join(rotation, path)) break;
    }
    int descriptor = open_file(path, O_CREAT);
    if (descriptor >= 0 || errno != ENOENT) return descriptor;
    make_directories_for(path);
    return open_file(path, O_CREAT);
}

static int64_t size_of(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 ? status.st_size : -1;
}

bool pf2c_series_append(const pf2c_rotation *rotation, pf2c_series_file *file, const pf2c_buffer *chunks,
                        pf2c_error *error) {
    char path[PATH_MAX];
    int descriptor = open_to_append(rotation, file, path);
    if (descriptor < 0) {
        /* Or a file that has been closed to this process would hold the backlog up for good. */
        if (errno == EACCES) file->is_begun = false;
        return pf2c_error_from_errno(error, rotation->directory);
    }

    pf2c_series_budget_spend(rotation, strrchr(path, '/') + 1, size_of(descriptor), (int64_t)chunks->size);
    ssize_t written = write(descriptor, chunks->bytes, chunks->size);
    bool is_whole = written == (ssize_t)chunks->size;
    if (is_whole && !file->is_begun) file->is_begun = read_head(descriptor, file->head);
    if (!is_whole) {
        if (written >= 0) errno = ENOSPC;
        pf2c_error_from_errno(error, rotation->directory);
        /* A file that holds only the beginning of a chunk is no profile. */
        if (size_of(descriptor) == (written < 0 ? 0 : written)) unlink(path);
    }
    close(descriptor);
    return is_whole;
}
