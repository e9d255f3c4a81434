/* What only POSIX systems do with files. */
#include "base/os/file.h"
#include "model/support.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static unsigned mode_of(const char *path) {
    struct stat about;
    cr_assert(lstat(path, &about) == 0);
    return about.st_mode;
}

TestSuite(posix_file, .init = enter_folder);

Test(posix_file, a_new_file_follows_the_umask_and_an_old_one_keeps_its_mode) {
    umask(027);
    OK(percl_file_write("a", "old", 3, &error));
    cr_assert_eq(mode_of("a") & 0777, 0640);
    cr_assert(chmod("a", 0604) == 0);
    OK(percl_file_write("a", "newer", 5, &error));
    cr_assert_eq(mode_of("a") & 0777, 0604);
    holds("a", "newer");
    cr_assert_eq(count_entries("."), 1);
}

Test(posix_file, a_link_is_followed_even_to_a_file_that_is_not_there_yet) {
    cr_assert(mkdir("runs", 0700) == 0 && symlink("7", "runs/latest") == 0);
    OK(percl_file_write("runs/latest", "one", 3, &error));
    OK(percl_file_write("runs/latest", "two", 3, &error));
    cr_assert(S_ISLNK(mode_of("runs/latest")));
    holds("runs/7", "two");
}

Test(posix_file, a_pipe_is_written_to_and_read_from) {
    int ends[2];
    char path[32];
    cr_assert(pipe(ends) == 0);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[1]);
    OK(percl_file_check(path, &error));
    OK(percl_file_write(path, "through", 7, &error));
    close(ends[1]);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    holds(path, "through");
}

Test(posix_file, a_redirected_descriptor_keeps_what_was_written_before) {
    const int file = open("log", O_WRONLY | O_CREAT, 0600);
    cr_assert(file >= 0 && write(file, "first ", 6) == 6);
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", file);
    OK(percl_file_write(path, "second", 6, &error));
    holds("log", "first second");
}

Test(posix_file, a_write_that_runs_out_of_room_leaves_the_old_file) {
    static const char large[1 << 16];
    OK(percl_file_write("a", "old", 3, &error));
    signal(SIGXFSZ, SIG_IGN);
    struct rlimit usual;
    cr_assert(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    cr_assert(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, usual.rlim_max}) == 0);
    const percl_status status = percl_file_write("a", large, sizeof large, &error);
    cr_assert(setrlimit(RLIMIT_FSIZE, &usual) == 0);
    FAILS(status, PERCL_ERROR_FILE, "free some space");
    holds("a", "old");
    cr_assert_eq(count_entries("."), 1);
}
