#include "base/os/console.h"

#include "base/os/interruption.h"
#include "base/os/windows/wide.h"

#include <fcntl.h>
#include <io.h>
#include <shellapi.h>
#include <stdlib.h>

/* The console outlives the process, so it gets its code page back. 0 means that there is none. */
static UINT first_code_page;

static void restore_console(void) {
    if (first_code_page != 0) {
        fflush(stdout);
        fflush(stderr);
        SetConsoleOutputCP(first_code_page);
    }
}

/* Windows calls this on a thread of its own. */
static BOOL WINAPI on_signal(DWORD event) {
    const bool hang_up = event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT;
    if (percl_must_end_now(hang_up)) {
        DWORD written = 0;
        WriteFile(GetStdHandle(STD_ERROR_HANDLE), PERCL_INTERRUPTED_LINE,
                  sizeof PERCL_INTERRUPTED_LINE - 1, &written, NULL);
        SetConsoleOutputCP(first_code_page);
        /* ExitProcess would run the driver's clean-up, which may wait for a kernel. */
        TerminateProcess(GetCurrentProcess(), PERCL_EXIT_INTERRUPTED);
    }
    /* Once the console is closed, Windows ends the process when this returns, or else after 5 s.
     * That is the time that the main thread has to save its work. */
    if (hang_up) {
        Sleep(INFINITE);
    }
    return TRUE;
}

/* main's arguments are in the old code page, so they are taken from the command line again. */
static const char **arguments_in_utf8(void) {
    int count = 0;
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), &count);
    if (!wide) {
        return NULL;
    }
    size_t room = 0;
    for (int i = 0; i < count; i++) {
        room += percl_narrow(wide[i], NULL, 0);
    }
    /* One block has the list and then the texts. It lasts as long as the process. */
    const char **list = calloc(((size_t)count + 1) * sizeof *list + room, 1);
    char *texts = list ? (char *)(list + count + 1) : NULL;
    for (size_t i = 0, used = 0; list && i < (size_t)count; i++) {
        list[i] = texts + used;
        used += percl_narrow(wide[i], texts + used, room - used);
    }
    LocalFree((void *)wide);
    return list;
}

const char **percl_begin_process(const char **arguments) {
    (void)arguments;
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    /* Windows has no buffer by lines, and without one each byte would be a write of its own. */
    setvbuf(stderr, NULL, _IOFBF, 1 << 13);
    first_code_page = GetConsoleOutputCP();
    SetConsoleOutputCP(CP_UTF8);
    atexit(restore_console);
    SetConsoleCtrlHandler(on_signal, TRUE);
    return arguments_in_utf8();
}

void percl_outlive_readers(bool outlive) {
    (void)outlive;
}

void percl_catch_signals(void) {
    percl_set_deferring(false);
}

void percl_defer_signals(void) {
    percl_set_deferring(true);
}

int percl_terminal_width(void) {
    CONSOLE_SCREEN_BUFFER_INFO screen;
    return GetConsoleScreenBufferInfo(GetStdHandle(STD_ERROR_HANDLE), &screen)
               ? screen.srWindow.Right - screen.srWindow.Left + 1
               : 0;
}
