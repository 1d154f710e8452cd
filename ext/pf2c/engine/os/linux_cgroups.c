/* The CPU quotas of the process's cgroup and of those above it, in either version of cgroups. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "engine/os/linux_files.h"
#include "engine/os/os.h"

enum { FILE_BYTES = 2048, PATH_BYTES = 1024, MILLICORES_PER_CORE = 1000 };

/* The first version has a line, with a whole path, for each of about a dozen controllers. */
enum { LIST_BYTES = 16 * PATH_BYTES };

typedef struct {
    char directory[PATH_BYTES];
    size_t mount_length;
    bool is_first_version;
} cgroup;

/* `controllers` is what follows the first colon of a line of /proc/self/cgroup: "cpu,cpuacct:/path". */
static bool controls_cpu(const char *controllers) {
    for (const char *name = controllers;; name++) {
        size_t length = strcspn(name, ",:");
        if (length == strlen("cpu") && strncmp(name, "cpu", length) == 0) return true;
        name += length;
        if (*name != ',') return false;
    }
}

/* Where a machine has both versions, the controller belongs to the first if that lists it. */
static bool find_own(const char *root, cgroup *own) {
    char lines[LIST_BYTES];
    (void)snprintf(own->directory, sizeof own->directory, "%s/proc/self/cgroup", root);
    pf2c_os_read_start(own->directory, lines, sizeof lines);
    const char *path = NULL;
    char *rest = NULL;
    for (char *line = strtok_r(lines, "\n", &rest); line && !own->is_first_version;
         line = strtok_r(NULL, "\n", &rest)) {
        const char *controllers = strchr(line, ':');
        const char *last_field = controllers ? strchr(++controllers, ':') : NULL;
        if (!last_field) continue;
        own->is_first_version = controls_cpu(controllers);
        if (own->is_first_version || last_field == controllers) path = last_field + 1;
    }
    if (!path) return false;
    int length = snprintf(own->directory, sizeof own->directory, "%s/sys/fs/cgroup%s%s", root,
                          own->is_first_version ? "/cpu" : "", path);
    own->mount_length = (size_t)length - strlen(path);
    if (length >= (int)sizeof own->directory) return false;
    if (strcmp(path, "/") == 0) own->directory[own->mount_length] = '\0';
    return true;
}

/* The number after `key` in one of the cgroup's files; zero if there is none. */
static int64_t read_number(const cgroup *group, const char *name, const char *key) {
    char path[PATH_BYTES + NAME_MAX], text[FILE_BYTES];
    (void)snprintf(path, sizeof path, "%s/%s", group->directory, name);
    pf2c_os_read_start(path, text, sizeof text);
    const char *found = strstr(text, key);
    return found ? strtoll(found + strlen(key), NULL, 10) : 0;
}

/* No limit is written as -1 in the first version, and as "max" in the second. */
static bool read_quota(const cgroup *group, pf2c_cpu_quota *quota) {
    bool is_first = group->is_first_version;
    int64_t time = read_number(group, is_first ? "cpu.cfs_quota_us" : "cpu.max", "");
    if (time <= 0) return false;
    int64_t period = is_first ? read_number(group, "cpu.cfs_period_us", "") : read_number(group, "cpu.max", " ");
    if (period <= 0) return false;
    quota->millicores = time * MILLICORES_PER_CORE / period;
    quota->throttled = is_first ? read_number(group, "cpu.stat", "throttled_time ")
                                : read_number(group, "cpu.stat", "throttled_usec ") * PF2C_MICROSECOND;
    return true;
}

/* A container may be told its cgroup's path on the host, yet have that cgroup as the root of its mount. Going up
 * through directories that do not exist leads there. */
size_t pf2c_os_cpu_quotas(const char *root, pf2c_cpu_quota *quotas, size_t most) {
    cgroup group = {0};
    size_t count = 0;
    for (bool has_more = find_own(root, &group); has_more && count < most;) {
        count += read_quota(&group, &quotas[count]);
        char *last_part = strrchr(group.directory + group.mount_length, '/');
        has_more = last_part != NULL;
        if (has_more) *last_part = '\0';
    }
    return count;
}
