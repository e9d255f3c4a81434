#include "base/os/process.h"

#include "base/os/clock.h"
#include "base/os/windows/wide.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

double percl_now(void) {
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (double)ticks.QuadPart / (double)rate.QuadPart;
}

long percl_process_id(void) {
    return (long)GetCurrentProcessId();
}

/* getenv would give the old code page. It would also miss the changes of a program, such as Python,
 * that has another copy of the C library. */
bool percl_environment(const char *name, percl_path *value) {
    percl_wide key, wide;
    const DWORD length =
        percl_widen(name, &key) ? GetEnvironmentVariableW(key.text, wide.text, PERCL_WIDE_ROOM) : 0;
    if (length == 0 || length >= PERCL_WIDE_ROOM ||
        !percl_narrow(wide.text, value->text, sizeof value->text)) {
        value->text[0] = '\0';
    }
    return length > 0;
}

struct percl_lock {
    SRWLOCK lock;
};

percl_lock *percl_lock_create(void) {
    percl_lock *lock = malloc(sizeof *lock);
    if (lock) {
        InitializeSRWLock(&lock->lock);
    }
    return lock;
}

void percl_lock_free(percl_lock *lock) {
    free(lock);
}

void percl_lock_take(percl_lock *lock) {
    AcquireSRWLockExclusive(&lock->lock);
}

void percl_lock_release(percl_lock *lock) {
    ReleaseSRWLockExclusive(&lock->lock);
}

static percl_lock process = {SRWLOCK_INIT};

void percl_process_lock(void) {
    percl_lock_take(&process);
}

void percl_process_unlock(void) {
    percl_lock_release(&process);
}

/* Of the locale, only the decimal mark changes what percl reads and writes here. The Universal C
 * Runtime gives a thread its own locale. The older msvcrt.dll cannot, so there a program that has
 * chosen a decimal comma has a point in all its threads until percl_locale_leave. */
percl_locale percl_locale_enter(void) {
    percl_locale locale = {0};
    if (strcmp(localeconv()->decimal_point, ".") != 0 &&
        (locale.previous = _strdup(setlocale(LC_NUMERIC, NULL)))) {
        locale.mode = _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
        setlocale(LC_NUMERIC, "C");
    }
    return locale;
}

void percl_locale_leave(percl_locale locale) {
    if (locale.previous) {
        setlocale(LC_NUMERIC, locale.previous);
        if (locale.mode == _DISABLE_PER_THREAD_LOCALE) {
            _configthreadlocale(locale.mode);
        }
        free(locale.previous);
    }
}

/* Windows has huge pages only for memory that was allocated as such, by a privileged user. */
void percl_expect_random_reads(const void *values, size_t bytes) {
    (void)values, (void)bytes;
}
