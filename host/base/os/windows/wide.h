/* Windows takes and gives text in UTF-16. Its functions for bytes use the machine's old code page,
 * which lacks most characters, so percl calls none of them with a user's text. */
#ifndef PERCL_OS_WINDOWS_WIDE_H
#define PERCL_OS_WINDOWS_WIDE_H

#include "base/os/path.h"

#define WIN32_LEAN_AND_MEAN
#include <stdio.h>
#include <wchar.h>
#include <windows.h>

enum { PERCL_WIDE_ROOM = sizeof(percl_path) };

typedef struct {
    wchar_t text[PERCL_WIDE_ROOM];
} percl_wide;

/* False if the text is too long, or is not UTF-8. */
static inline bool percl_widen(const char *text, percl_wide *wide) {
    return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide->text,
                               PERCL_WIDE_ROOM) > 0;
}

/* Gives the bytes that the text takes with its terminator, or 0 if they exceed `room`. With a
 * `room` of 0, it only counts them. */
static inline size_t percl_narrow(const wchar_t *wide, char *text, size_t room) {
    return (size_t)WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, (int)room, NULL, NULL);
}

/* Writes the meaning of a code from GetLastError, without its full stop. */
static inline void percl_spell_windows_error(DWORD code, char *text, size_t size) {
    percl_wide wide;
    DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                                      FORMAT_MESSAGE_MAX_WIDTH_MASK,
                                  NULL, code, 0, wide.text, PERCL_WIDE_ROOM, NULL);
    while (length > 0 && wcschr(L". \r\n", wide.text[length - 1])) {
        wide.text[--length] = L'\0';
    }
    if (length == 0 || percl_narrow(wide.text, text, size) == 0) {
        snprintf(text, size, "Windows error %lu", code);
    }
}

#endif
