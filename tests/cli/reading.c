/* Files that must give the right numbers all the way from training to prediction. */
#include "shell.h"

#include <stdio.h>
#include <time.h>

SHELL_SUITE(reading);

#define SMALL ON_HOST " --hidden 8 --epochs 40 --ensemble 1 --lr 0.02"

static void write_days(const char *path, time_t first, int count) {
    FILE *file = fopen(path, "w");
    fputs("day,busy\n", file);
    for (time_t t = 86400 * first; t < 86400 * (first + count); t += 86400) {
        struct tm day;
        gmtime_r(&t, &day);
        fprintf(file, "%d/%d/%d,%s\n", day.tm_mday, day.tm_mon + 1, 1900 + day.tm_year,
                day.tm_wday % 6 ? "no" : "yes");
    }
    fclose(file);
}

Test(reading, a_weekend_effect_is_learned_and_holds_later) {
    write_days("days.csv", 19000, 500);
    write_days("later.csv", 19500, 100);
    run(0, "percl train days.csv -o model" SMALL);
    cr_assert_gt(number(parse(run(0, "percl eval model later.csv --json" ON_HOST)), "accuracy"),
                 0.97);
}
