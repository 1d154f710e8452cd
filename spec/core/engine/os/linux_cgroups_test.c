#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "engine/os/os.h"

static char root[] = "/tmp/pf2c-cgroups-XXXXXX";
static pf2c_cpu_quota quotas[4];

static void make_root(void) {
    cr_assert(mkdtemp(root));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    return remove(path);
}

static void remove_root(void) {
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const char *text) {
    char path[256];
    (void)snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

TestSuite(cgroups, .init = make_root, .fini = remove_root);

Test(cgroups, finds_the_quotas_of_a_group_and_of_those_above_it) {
    put("proc/self/cgroup", "0::/pod/free/box\n");
    put("sys/fs/cgroup/pod/free/box/cpu.max", "50000 100000\n");
    put("sys/fs/cgroup/pod/free/box/cpu.stat", "usage_usec 9\nnr_throttled 3\nthrottled_usec 1200\n");
    put("sys/fs/cgroup/pod/free/cpu.max", "max 100000\n");
    put("sys/fs/cgroup/pod/cpu.max", "40000 20000\n");
    cr_assert_eq(pf2c_os_cpu_quotas(root, quotas, 4), 2);
    cr_assert(quotas[0].millicores == 500 && quotas[0].throttled == 1200000);
    cr_assert(quotas[1].millicores == 2000 && quotas[1].throttled == 0);
    cr_assert_eq(pf2c_os_cpu_quotas(root, quotas, 1), 1);
}

Test(cgroups, finds_a_first_version_group_that_is_the_root_of_its_mount) {
    put("proc/self/cgroup", "5:cpuset:/other\n4:cpuacct,cpu:/docker/f00d\n0::/unified\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "25000\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/cpu/cpu.stat", "nr_periods 7\nnr_throttled 2\nthrottled_time 345678\n");
    cr_assert_eq(pf2c_os_cpu_quotas(root, quotas, 4), 1);
    cr_assert(quotas[0].millicores == 250 && quotas[0].throttled == 345678);
}

Test(cgroups, finds_a_first_version_group_at_the_end_of_a_long_list) {
    /* Kubernetes gives each of a dozen controllers a path this long. */
    char lines[4096];
    int length = 0;
    for (int id = 13; id > 0; id--) {
        const char *controller = id == 1 ? "cpu,cpuacct" : "other";
        length += snprintf(lines + length, sizeof lines - length, "%d:%s:/%0190d\n", id, controller, 0);
    }
    put("proc/self/cgroup", lines);
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "25000\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    cr_assert_eq(pf2c_os_cpu_quotas(root, quotas, 4), 1);
    cr_assert_eq(quotas[0].millicores, 250);
}

Test(cgroups, finds_none_without_a_limit_or_without_cgroups) {
    cr_assert_eq(pf2c_os_cpu_quotas(root, quotas, 4), 0);
    put("proc/self/cgroup", "nonsense\n1:cpu:/\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    cr_assert_eq(pf2c_os_cpu_quotas(root, quotas, 4), 0);
}
