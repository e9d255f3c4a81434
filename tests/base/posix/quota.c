/* Reading cgroups' CPU quotas, from a folder that stands for both /proc/self and the mounts. */
#include "base/os/cores.h"
#include "base/os/file.h"
#include "base/text.h"
#include "harness/scratch.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>

TestSuite(quota, .init = enter_folder);

/* Writes a file in the folder. Each @ in the text stands for the folder. */
static void put(const char *name, const char *text) {
    percl_path path;
    percl_format(path.text, sizeof path.text, "%s/%s", scratch_folder(), name);
    cr_assert(percl_make_folders_for(path.text, NULL) == PERCL_OK);
    FILE *file = fopen(path.text, "w");
    cr_assert(file);
    for (; *text; text++) {
        fputs(*text == '@' ? scratch_folder() : (char[]){*text, '\0'}, file);
    }
    fclose(file);
}

Test(quota, version_2_takes_the_smallest_among_the_parents) {
    put("mountinfo", "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
                     "30 22 0:26 / @/v2 rw,nosuid shared:4 master:2 - cgroup2 cgroup2 rw\n");
    put("cgroup", "0::/pods/pod:1/job\n");
    put("v2/pods/pod:1/job/cpu.max", "max 100000\n");
    put("v2/pods/other/cpu.max", "1000 100000\n");
    cr_expect(isinf(percl_cpu_quota(scratch_folder())));
    put("v2/pods/pod:1/job/cpu.max", "400000 100000\n");
    cr_expect_eq(percl_cpu_quota(scratch_folder()), 4);
    put("v2/pods/cpu.max", "125000 50000\n");
    cr_expect_eq(percl_cpu_quota(scratch_folder()), 2.5);
}

Test(quota, a_namespace_shows_its_own_group_at_the_top) {
    put("mountinfo", "30 22 0:26 / @/v2 rw - cgroup2 cgroup rw\n");
    put("v2/cpu.max", "50000 100000\n");
    put("cgroup", "0::/\n");
    cr_expect_eq(percl_cpu_quota(scratch_folder()), 0.5);
    put("cgroup", "0::/../outside\n");
    cr_expect(isinf(percl_cpu_quota(scratch_folder())));
}

Test(quota, version_1_finds_its_controller_under_a_mounted_group) {
    put("mountinfo", "31 22 0:27 /box\\134x2d1 @/set rw - cgroup cgroup rw,cpuset\n"
                     "32 22 0:28 /box\\134x2d1 @/v\\0401 rw - cgroup cgroup rw,cpuacct,cpu\n"
                     "33 22 0:29 / @/v2 rw - cgroup2 cgroup2 rw\n");
    put("cgroup", "4:cpuacct,cpu:/box\\x2d1/job\n3:cpuset:/box\\x2d1\n0::/\n");
    put("set/cpu.cfs_quota_us", "1000\n");
    put("set/cpu.cfs_period_us", "100000\n");
    put("v 1/cpu.cfs_quota_us", "300000\n");
    put("v 1/cpu.cfs_period_us", "100000\n");
    put("v 1/job/cpu.cfs_quota_us", "-1\n");
    put("v 1/job/cpu.cfs_period_us", "100000\n");
    cr_expect_eq(percl_cpu_quota(scratch_folder()), 3);
    put("v 1/job/cpu.cfs_quota_us", "200000\n");
    cr_expect_eq(percl_cpu_quota(scratch_folder()), 2);
    put("cgroup", "4:cpuacct,cpu:/box\\x2d12\n");
    cr_expect(isinf(percl_cpu_quota(scratch_folder())));
}

Test(quota, missing_or_damaged_files_mean_none) {
    cr_expect(isinf(percl_cpu_quota(scratch_folder())));
    put("mountinfo", "\n1 2\n1 2 3 / \\0\n1 2 3 / @ rw - cgroup\n1 2 3 / @ rw - cgroup2");
    cr_expect(isinf(percl_cpu_quota(scratch_folder())));
    put("cgroup", "\n0\n0:\n0::/\n");
    const char *const damaged[] = {"", "100000", "100000 0\n", "lots 100000\n"};
    for (size_t i = 0; i < sizeof damaged / sizeof *damaged; i++) {
        put("cpu.max", damaged[i]);
        cr_expect(isinf(percl_cpu_quota(scratch_folder())), "%s", damaged[i]);
    }
    put("cpu.max", "100000 100000");
    cr_expect_eq(percl_cpu_quota(scratch_folder()), 1);
}
