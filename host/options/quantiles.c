#include "options/quantiles.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

static bool insert(percl_quantiles *quantiles, double level) {
    size_t at = 0;
    while (at < quantiles->count && quantiles->levels[at] < level) {
        at++;
    }
    if (at < quantiles->count && quantiles->levels[at] == level) {
        return true;
    }
    if (quantiles->count == PERCL_MAX_QUANTILES) {
        return false;
    }
    double *place = quantiles->levels + at;
    memmove(place + 1, place, (quantiles->count++ - at) * sizeof level);
    *place = level;
    return true;
}

bool percl_quantiles_parse(const char *text, percl_quantiles *quantiles) {
    *quantiles = (percl_quantiles){1, {0.5}};
    do {
        char item[32];
        double level = 0;
        text += strspn(text, " ");
        const size_t length = strcspn(text, ",");
        percl_format(item, sizeof item, "%.*s", (int)length, text);
        if (length >= sizeof item || !percl_parse_double(item, &level) ||
            !(level > 0 && level < 1) || !insert(quantiles, level)) {
            return false;
        }
        text += length;
    } while (*text++);
    return true;
}

percl_status percl_quantiles_check(const char *text, percl_error *error) {
    percl_quantiles quantiles;
    return percl_quantiles_parse(text, &quantiles)
               ? PERCL_OK
               : PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                            "--quantiles cannot be \"%.100s\"; give up to %d levels between 0 and "
                            "1, as in 0.1,0.5,0.9",
                            text, PERCL_MAX_QUANTILES - 1);
}

void percl_quantiles_spell(const percl_quantiles *quantiles, char text[PERCL_QUANTILES_TEXT]) {
    text[0] = '\0';
    for (size_t i = 0, used = 0; i < quantiles->count; i++) {
        char digits[32];
        percl_spell_number(quantiles->levels[i], digits, sizeof digits);
        used += (size_t)percl_format(text + used, PERCL_QUANTILES_TEXT - used, "%s%s", i ? "," : "",
                                     digits);
    }
}
