#include "serve/export/c_columns.h"

#include "base/text.h"

#include <math.h>

/* clang-format off */
static const char predict_opening[] =
    "\n/* Returns a classifier's class, and otherwise 0. For a date that it cannot read it returns -1,\n"
    " * and the outputs are NaN. */\n"
    "static inline long @_predict(const double numbers[$_COLUMNS], const char *const texts[$_COLUMNS],\n"
    "        @_output outputs[$_OUTPUTS]) {\n"
    "    @_number features[$_FEATURES];\n"
    "    (void)numbers;\n";

static const char refuse_date[] =
    "            for (long j = 0; j < $_OUTPUTS; j++) outputs[j] = (@_output)@_nan();\n"
    "            return -1;\n"
    "        }\n";
/* clang-format on */

static void put_spellings(percl_c_writer *out, size_t column, const percl_spellings *spellings) {
    char name[32];
    percl_format(name, sizeof name, "texts_%zu", column);
    percl_c_strings(out, name, spellings->texts.items, spellings->texts.count);
    percl_c_say(out, "static const long @_values_%zu[] = {", column);
    for (size_t i = 0; i < spellings->texts.count; i++) {
        percl_c_integer(out, i, isnan(spellings->values[i]) ? -1 : (long)spellings->values[i]);
    }
    percl_c_put(out, "\n};\n\n");
}

void percl_c_column_tables(percl_c_writer *out, const percl_export *from) {
    const size_t columns = from->model->info.columns;
    percl_c_say(out, "#define $_COLUMNS %zu\n\n", columns);
    percl_c_put(out, "static const char *const @_column_names[$_COLUMNS] = {\n");
    for (size_t c = 0; c < columns; c++) {
        percl_c_string(out, percl_input_name(from->model, c));
    }
    percl_c_put(out, "};\n\nstatic const char *const @_column_kinds[$_COLUMNS] = {\n");
    for (size_t c = 0; c < columns; c++) {
        percl_c_string(out, percl_role_names[percl_input_column(from->model, c)->role]);
    }
    percl_c_put(out, "};\n\n");
    for (size_t c = 0; c < columns; c++) {
        if (percl_input_column(from->model, c)->role != PERCL_ROLE_NUMBER) {
            put_spellings(out, c, &from->spellings[c]);
        }
    }
}

static void put_look_up(percl_c_writer *out, const percl_export *from, size_t c) {
    percl_c_say(out, "@_look_up(texts[%zu], @_texts_%zu, @_values_%zu, %zu, %.0f);\n", c, c, c,
                from->spellings[c].texts.count, (double)from->spellings[c].other);
}

/* A column of dates has no categories, so its look-up gives 0 unless the text means "missing". */
static void put_date(percl_c_writer *out, const percl_export *from, size_t c) {
    const percl_range parts = percl_input_features(from->model, c);
    percl_c_say(out, "    {\n        const long c = %zu;\n        const float known = ", c);
    put_look_up(out, from, c);
    const percl_column *column = percl_input_column(from->model, c);
    percl_c_say(out,
                "        const double seconds = texts[c] ? @_seconds(texts[c], \"%s\", %d, %d) + "
                "(double)known : numbers[c];\n",
                percl_date_places(column->date_order), column->last_year, (int)column->zone);
    /* Text without a digit is surely no date, whereas other text may be one that only percl reads.
     */
    percl_c_say(out, "        if (texts[c] && known == 0 && seconds != seconds%s) {\n",
                column->stray_text ? " && @_has_digit(texts[c])" : "");
    percl_c_put(out, refuse_date);
    for (size_t i = parts.first; i < parts.first + parts.count; i++) {
        const percl_feature *part = &from->model->encoder->features[i];
        percl_c_say(out,
                    "        features[%zu] = (@_number)@_date_part(seconds, %d, %.16e, %.16e);\n",
                    i, (int)part->part, part->earliest, part->latest);
    }
    percl_c_put(out, "    }\n");
}

void percl_c_predict_columns(percl_c_writer *out, const percl_export *from) {
    percl_c_put(out, predict_opening);
    for (size_t c = 0; c < from->model->info.columns; c++) {
        const percl_column *column = percl_input_column(from->model, c);
        if (column->role == PERCL_ROLE_DATE) {
            put_date(out, from, c);
        } else if (column->role == PERCL_ROLE_CATEGORY) {
            percl_c_say(out, "    features[%zu] = (@_number)", column->slot);
            put_look_up(out, from, c);
        } else if (from->marker_count) {
            percl_c_say(out, "    features[%zu] = @_is_marker(numbers[%zu]) ? ", column->slot, c);
            percl_c_say(out, "(@_number)@_nan() : (@_number)numbers[%zu];\n", c);
        } else {
            percl_c_say(out, "    features[%zu] = (@_number)numbers[%zu];\n", column->slot, c);
        }
    }
    percl_c_put(out, from->model->info.classes
                         ? "    return @_run(features, outputs);\n}\n"
                         : "    @_run(features, outputs);\n    return 0;\n}\n");
}
