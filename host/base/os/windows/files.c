#include "base/os/native.h"
#include "base/os/process.h"
#include "base/os/windows/wide.h"
#include "base/sizes.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>

/* As on POSIX systems, a file that percl has open stays free for other programs. */
enum { SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

/* The cause of the latest failure: an errno value where percl tells that cause from others. */
static int last_cause(void) {
    const DWORD code = GetLastError();
    switch (code) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
        return ENOENT;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_ACCESS_DENIED:
        return EACCES;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
        return ENOMEM;
    default:
        return code > 0 && code <= 0xFFFF ? -(int)code : EIO;
    }
}

static int cause_of(bool succeeded) {
    return succeeded ? 0 : last_cause();
}

static HANDLE handle_of(percl_handle file) {
    return (HANDLE)file; /* NOLINT(performance-no-int-to-ptr) */
}

static bool starts_with(const wchar_t *text, const wchar_t *start) {
    return wcsncmp(text, start, wcslen(start)) == 0;
}

/* Gives the path in full, with the prefix \\?\ that lifts the limit of 260 characters. A device,
 * such as NUL or a named pipe, comes out with the prefix \\.\ instead. */
static int full_path(const char *path, percl_wide *full) {
    percl_wide given, plain;
    if (!percl_widen(path, &given)) {
        return GetLastError() == ERROR_INSUFFICIENT_BUFFER ? ENAMETOOLONG : last_cause();
    }
    const DWORD room = PERCL_WIDE_ROOM - 8; /* leaves room for a prefix */
    const DWORD length = GetFullPathNameW(given.text, room, plain.text, NULL);
    if (length == 0 || length >= room) {
        return length ? ENAMETOOLONG : path[0] ? last_cause() : ENOENT;
    }
    const bool prefixed =
        starts_with(plain.text, L"\\\\?\\") || starts_with(plain.text, L"\\\\.\\");
    const bool on_server = !prefixed && starts_with(plain.text, L"\\\\");
    wcscpy(full->text, prefixed ? L"" : on_server ? L"\\\\?\\UNC" : L"\\\\?\\");
    wcscat(full->text, plain.text + on_server);
    return 0;
}

/* \\.\C:\data.csv has a device's prefix too, but is a file. */
static bool is_device(const percl_wide *full) {
    return starts_with(full->text, L"\\\\.\\") && !wcsstr(full->text, L":\\");
}

static int open_existing(const char *path, DWORD access, DWORD flags, percl_handle *file) {
    percl_wide full;
    const int cause = full_path(path, &full);
    if (cause != 0) {
        return cause;
    }
    HANDLE handle = CreateFileW(full.text, access, SHARE_ALL, NULL, OPEN_EXISTING, flags, NULL);
    *file = (percl_handle)handle;
    return cause_of(handle != INVALID_HANDLE_VALUE);
}

/* Opens a file or a folder only to ask about it. */
static int open_to_ask(const char *path, percl_handle *file) {
    return open_existing(path, 0, FILE_FLAG_BACKUP_SEMANTICS, file);
}

/* A virus scanner or a search index opens each new file for a moment, and Windows does not replace
 * a file that is open. So a call that may have failed for that reason is tried again for 2 s. */
static bool waited_to_retry(int cause, int *tries) {
    const bool again = (cause == EACCES || cause == -ERROR_SHARING_VIOLATION) && ++*tries <= 40;
    if (again) {
        Sleep(50);
    }
    return again;
}

const char *percl_file_name(const char *path) {
    const char *name = percl_is_letter(path[0]) && path[1] == ':' ? path + 2 : path;
    for (const char *slash = NULL; (slash = strpbrk(name, "/\\"));) {
        name = slash + 1;
    }
    return name;
}

int percl_native_facts(const char *path, percl_file_facts *facts) {
    *facts = (percl_file_facts){0};
    percl_wide full;
    percl_handle file = 0;
    int cause = full_path(path, &full);
    /* Opening a named pipe would use up its reader's connection. */
    if (cause != 0 || is_device(&full)) {
        return cause;
    }
    cause = open_to_ask(path, &file);
    if (cause == 0) {
        cause = percl_native_facts_of(file, facts);
        percl_native_close(file);
    }
    return cause;
}

int percl_native_facts_of(percl_handle file, percl_file_facts *facts) {
    *facts = (percl_file_facts){0};
    BY_HANDLE_FILE_INFORMATION about;
    if (GetFileType(handle_of(file)) != FILE_TYPE_DISK) {
        return 0;
    }
    if (!GetFileInformationByHandle(handle_of(file), &about)) {
        return last_cause();
    }
    const bool folder = about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY;
    *facts = (percl_file_facts){
        !folder, folder, (uint64_t)about.nFileSizeHigh << 32 | about.nFileSizeLow,
        about.dwVolumeSerialNumber, (uint64_t)about.nFileIndexHigh << 32 | about.nFileIndexLow};
    return 0;
}

/* A link to a missing file is refused, as Windows tells only where an open file lies. */
int percl_native_follow_links(percl_path *path, bool *descriptor) {
    *descriptor = false;
    percl_wide full;
    percl_handle file = 0;
    int cause = full_path(path->text, &full);
    const DWORD attributes = cause == 0 ? GetFileAttributesW(full.text) : INVALID_FILE_ATTRIBUTES;
    if (attributes == INVALID_FILE_ATTRIBUTES || !(attributes & FILE_ATTRIBUTE_REPARSE_POINT)) {
        return cause;
    }
    cause = open_to_ask(path->text, &file);
    if (cause != 0) {
        return cause;
    }
    const DWORD length = GetFinalPathNameByHandleW(handle_of(file), full.text, PERCL_WIDE_ROOM, 0);
    cause = cause_of(length > 0);
    percl_native_close(file);
    if (cause == 0 &&
        (length >= PERCL_WIDE_ROOM || !percl_narrow(full.text, path->text, sizeof path->text))) {
        return ENAMETOOLONG;
    }
    return cause;
}

bool percl_native_same_name(const char *first, const char *second) {
    percl_wide a, b;
    return percl_widen(first, &a) && percl_widen(second, &b) &&
           CompareStringOrdinal(a.text, -1, b.text, -1, TRUE) == CSTR_EQUAL;
}

/* Asking for the right to delete finds a file that another program holds, as Excel does. */
int percl_native_check_writable(const char *path) {
    percl_file_facts facts;
    if (percl_native_facts(path, &facts) == 0 && !facts.regular) {
        return 0;
    }
    percl_handle file = 0;
    int cause = 0, tries = 0;
    do {
        cause = open_existing(path, GENERIC_WRITE | DELETE, 0, &file);
    } while (cause != EACCES && waited_to_retry(cause, &tries));
    return cause != 0 ? cause : percl_native_close(file);
}

int percl_native_open(const char *path, percl_handle *file) {
    if (path) {
        const int cause = open_existing(path, GENERIC_READ, FILE_FLAG_SEQUENTIAL_SCAN, file);
        percl_file_facts facts;
        const bool folder =
            cause == EACCES && percl_native_facts(path, &facts) == 0 && facts.folder;
        return folder ? EISDIR : cause;
    }
    HANDLE process = GetCurrentProcess(), copy = NULL;
    const bool copied = DuplicateHandle(process, GetStdHandle(STD_INPUT_HANDLE), process, &copy, 0,
                                        FALSE, DUPLICATE_SAME_ACCESS);
    *file = (percl_handle)copy;
    return cause_of(copied);
}

int percl_native_open_in_place(const char *path, bool append, percl_handle *file) {
    return open_existing(path, append ? FILE_APPEND_DATA : GENERIC_WRITE, 0, file);
}

/* A file's access list, for the caller to free. NULL if it has none, as on a FAT drive. */
static void *permissions_of(const char *path) {
    percl_wide full;
    DWORD size = 0;
    if (full_path(path, &full) != 0) {
        return NULL;
    }
    GetFileSecurityW(full.text, DACL_SECURITY_INFORMATION, NULL, 0, &size);
    void *list = size > 0 ? malloc(size) : NULL;
    if (list && !GetFileSecurityW(full.text, DACL_SECURITY_INFORMATION, list, size, &size)) {
        free(list);
        return NULL;
    }
    return list;
}

int percl_native_create(const char *path, const char *model, percl_handle *file) {
    percl_wide full;
    int cause = full_path(path, &full);
    if (cause != 0) {
        return cause;
    }
    SECURITY_ATTRIBUTES security = {sizeof security, model ? permissions_of(model) : NULL, FALSE};
    HANDLE handle = CreateFileW(full.text, GENERIC_WRITE, SHARE_ALL, &security, CREATE_NEW,
                                FILE_ATTRIBUTE_NORMAL, NULL);
    *file = (percl_handle)handle;
    cause = cause_of(handle != INVALID_HANDLE_VALUE);
    free(security.lpSecurityDescriptor);
    return cause;
}

/* The folder is the user's own. GetTempFileNameW creates the file, so it is then only opened. */
int percl_native_create_temporary(percl_path *path, percl_handle *file) {
    percl_wide folder, name;
    const int cause = cause_of(GetTempPathW(PERCL_WIDE_ROOM, folder.text) > 0 &&
                               GetTempFileNameW(folder.text, L"pcl", 0, name.text) != 0 &&
                               percl_narrow(name.text, path->text, sizeof path->text) > 0);
    if (cause != 0) {
        return cause;
    }
    HANDLE handle = CreateFileW(name.text, GENERIC_WRITE, SHARE_ALL, NULL, OPEN_EXISTING,
                                FILE_ATTRIBUTE_NORMAL, NULL);
    *file = (percl_handle)handle;
    return cause_of(handle != INVALID_HANDLE_VALUE);
}

percl_path percl_native_path_of(percl_handle file) {
    (void)file;
    return (percl_path){""};
}

int percl_native_read(percl_handle file, void *to, size_t room, size_t *count) {
    DWORD moved = 0;
    const int cause = cause_of(
        ReadFile(handle_of(file), to, (DWORD)percl_min(room, PERCL_MOST_TRANSFER), &moved, NULL));
    *count = moved;
    /* That is how a pipe reports its end. */
    return cause == -ERROR_BROKEN_PIPE || cause == -ERROR_HANDLE_EOF ? 0 : cause;
}

int percl_native_write(percl_handle file, const void *from, size_t size, size_t *count) {
    DWORD moved = 0;
    const int cause = cause_of(WriteFile(
        handle_of(file), from, (DWORD)percl_min(size, PERCL_MOST_TRANSFER), &moved, NULL));
    *count = moved;
    return cause;
}

int percl_native_sync(percl_handle file) {
    return cause_of(FlushFileBuffers(handle_of(file)));
}

int percl_native_close(percl_handle file) {
    return cause_of(CloseHandle(handle_of(file)));
}

int percl_native_rename(const char *from, const char *to) {
    percl_wide source, target;
    int cause = full_path(from, &source), tries = 0;
    if (cause != 0 || (cause = full_path(to, &target)) != 0) {
        return cause;
    }
    do {
        cause = cause_of(MoveFileExW(source.text, target.text,
                                     MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH));
    } while (waited_to_retry(cause, &tries));
    return cause;
}

int percl_remove_file(const char *path) {
    percl_wide full;
    const int cause = full_path(path, &full);
    return cause != 0 ? cause : cause_of(DeleteFileW(full.text));
}

/* The folder inherits its permissions, and those of a user's own folders keep other users out. */
int percl_native_make_folder(const char *path) {
    percl_wide full;
    const int cause = full_path(path, &full);
    return cause != 0 ? cause : cause_of(CreateDirectoryW(full.text, NULL));
}

void percl_native_spell_cause(int cause, char *text, size_t size) {
    if (cause < 0) {
        percl_spell_windows_error((DWORD)-cause, text, size);
    } else {
        strerror_s(text, size, cause);
    }
}

const char *percl_native_advice(int cause) {
    switch (-cause) {
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
        return "close the program that has it open";
    case ERROR_INVALID_NAME:
        return "a name on Windows cannot have any of < > : \" | ? *";
    case ERROR_NO_UNICODE_TRANSLATION:
        return "give the path in UTF-8";
    default:
        return NULL;
    }
}

percl_path percl_native_cache_folder(void) {
    percl_path folder;
    percl_environment("LOCALAPPDATA", &folder);
    return percl_join_path(folder.text, folder.text[0] ? "\\" : "");
}
