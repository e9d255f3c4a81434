#include "base/arena.h"

#include <criterion/criterion.h>

static int released[3], releases;

static void note_release(void *number) {
    released[releases++] = *(int *)number;
}

static percl_status keep_two_and_fail(percl_arena *arena) {
    int *numbers = NULL;
    PERCL_TRY_ALLOCATE(arena, numbers, 2, NULL);
    for (int i = 0; i < 2; i++) {
        numbers[i] += i + 1;
        PERCL_TRY(percl_arena_keep(arena, &numbers[i], note_release, NULL));
    }
    PERCL_TRY_ALLOCATE(arena, numbers, SIZE_MAX / 2, NULL);
    return PERCL_OK;
}

Test(arena, releases_the_newest_first_when_its_block_ends) {
    {
        PERCL_SCRATCH(scratch);
        cr_expect_eq(keep_two_and_fail(&scratch), PERCL_ERROR_MEMORY);
        cr_expect_eq(releases, 0);
    }
    cr_expect(releases == 2 && released[0] == 2 && released[1] == 1);
}
