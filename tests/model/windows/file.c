/* What only Windows does with files. */
#include "base/os/file.h"
#include "model/support.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <windows.h>

TestSuite(windows_file, .init = enter_folder);

Test(windows_file, windows_has_drives_backslashes_and_no_letter_case) {
    cr_assert_str_eq(percl_file_name("C:\\runs/7\\model"), "model");
    cr_assert_str_eq(percl_file_name("C:model"), "model");
    OK(percl_make_folders_for(percl_join_path(scratch_folder(), "\\runs\\7\\a").text, &error));
    cr_assert(percl_same_file("runs/7/été", "RUNS\\7\\ÉTÉ") &&
              !percl_same_file("runs/a", "runs/b"));
    OK(percl_file_write("runs\\7\\a", "one", 3, &error));
    cr_assert(percl_same_file("runs/7/a", "runs\\7\\..\\7\\A"));
    holds("runs/7/a", "one");
    FAILS(percl_file_check("what?", &error), PERCL_ERROR_FILE, "cannot have any of");
    FAILS(percl_file_check("caf\xE9", &error), PERCL_ERROR_FILE, "UTF-8");
}

Test(windows_file, the_null_device_is_written_to_and_not_replaced) {
    OK(percl_file_check_output("NUL", "model", &error));
    OK(percl_file_write("nul", "gone", 4, &error));
    cr_assert(count_entries(".") == 0 && !percl_is_stored("NUL") && !percl_file_exists("NUL"));
}

Test(windows_file, a_pipe_is_written_to) {
    const char *name = "\\\\.\\pipe\\percl-test";
    HANDLE pipe = CreateNamedPipeA(name, PIPE_ACCESS_INBOUND, PIPE_TYPE_BYTE, 1, 64, 64, 0, NULL);
    OK(percl_file_check(name, &error));
    OK(percl_file_write(name, "through", 7, &error));
    char text[16] = "";
    DWORD count = 0;
    cr_assert(ReadFile(pipe, text, sizeof text - 1, &count, NULL) && CloseHandle(pipe));
    cr_assert_str_eq(text, "through");
}

Test(windows_file, one_that_another_program_holds_is_refused_and_kept) {
    OK(percl_file_write("a", "old", 3, &error));
    FILE *reader = fopen("a", "rb");
    FAILS(percl_file_check("a", &error), PERCL_ERROR_FILE, "close the program");
    FAILS(percl_file_write("a", "new", 3, &error), PERCL_ERROR_FILE, "close the program");
    holds("a", "old");
    cr_assert(reader && fclose(reader) == 0 && count_entries(".") == 1);
}

static DWORD WINAPI close_soon(void *file) {
    Sleep(200);
    return (DWORD)fclose(file);
}

/* As a virus scanner does. */
Test(windows_file, one_that_is_held_for_a_moment_is_replaced) {
    OK(percl_file_write("a", "old", 3, &error));
    cr_assert(CloseHandle(CreateThread(NULL, 0, close_soon, fopen("a", "rb"), 0, NULL)));
    OK(percl_file_write("a", "new", 3, &error));
    holds("a", "new");
}

Test(windows_file, one_that_is_read_only_is_refused) {
    OK(percl_file_write("a", "old", 3, &error));
    cr_assert(chmod("a", S_IREAD) == 0);
    FILE *writer = fopen("a", "ab");
    if (writer) {
        fclose(writer);
        cr_skip_test("under Wine, root may write to any file");
    }
    FAILS(percl_file_write("a", "new", 3, &error), PERCL_ERROR_FILE, "permissions");
    cr_assert(chmod("a", S_IREAD | S_IWRITE) == 0);
}
