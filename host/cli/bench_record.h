/* What percl bench measured. Its JSON object is the record, and the tables and the report are made
 * from that. */
#ifndef PERCL_CLI_BENCH_RECORD_H
#define PERCL_CLI_BENCH_RECORD_H

#include "output.h"

enum { PERCL_PHASES = 2 };
/* "training" and "inference": the keys of a network's two speeds. */
extern const char *const percl_phases[PERCL_PHASES];

static inline double percl_number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static inline const char *percl_text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

/* One line: the device, its peak and the shape of the work. */
void percl_write_bench_setting(const json_t *record, char *text, size_t size);
percl_table percl_speed_table(const json_t *record);
/* Has no rows unless the kernels were timed. */
percl_table percl_profile_table(const json_t *record);

#endif
