#include "data/table/numbers.h"

#include "data/table/sort.h"

double percl_find_origin(const double *values, const float *weights, size_t rows, bool average) {
    enum { MOST = 512 };
    double kept[MOST];
    size_t count = 0;
    /* Keeps every value, then every second one, and so on. A zero often stands for nothing. */
    for (size_t row = 0, seen = 0, step = 1; row < rows; row++) {
        if (!(fabs(values[row]) > 0) || (weights && weights[row] == 0) || seen++ % step) {
            continue;
        }
        kept[count++] = values[row];
        if (count == MOST) {
            for (count = 0; count < MOST / 2; count++) {
                kept[count] = kept[2 * count];
            }
            step *= 2;
        }
    }
    percl_sort_doubles(kept, count);
    size_t near = 0;
    double offsets = 0;
    for (size_t i = 0; i < count; i++) {
        const double offset = kept[i] - kept[count / 2];
        if (fabs(offset) < fabs(kept[count / 2]) * 0x1p-14) {
            near++;
            offsets += offset;
        }
    }
    return 2 * near > count ? kept[count / 2] + (average ? offsets / (double)near : 0) : 0;
}
