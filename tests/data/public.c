/* Real files, which are not part of the repository. */
#include "base/text.h"
#include "data/readers/csv/records.h"
#include "files.h"
#include "harness/scratch.h"

#include <jansson.h>
#include <unistd.h>

#define PUBLIC PERCL_SOURCE_DIR "/../shared/data/public/"

static void need_files(void) {
    if (access(PUBLIC, R_OK) != 0) {
        cr_skip_test("the public data sets are absent");
    }
}

Test(public_files, each_is_understood_from_its_target_alone) {
    need_files();
    static const struct {
        const char *path, *settings;
        size_t rows, features, classes;
    } files[] = {
        {PUBLIC "iris.csv", "", 150, 4, 3},
        {PUBLIC "sonar.csv", "", 208, 60, 2},
        {PUBLIC "adult-train.csv", "", 32561, 14, 2},
        {PUBLIC "concrete.csv", "", 1030, 8, 0},
        {PUBLIC "letterdata.csv", "target=letter", 20000, 16, 26},
        {PUBLIC "optdigits.tes", "", 1797, 64, 10},
        {PUBLIC "california-housing.csv", "target=median_house_value", 20640, 9, 0},
        {PUBLIC "titanic.csv", "target=Survived", 891, 7, 2},
        {PUBLIC "penguins.csv", "target=species", 344, 7, 3},
        {PUBLIC "winequality-red.csv", "task=regression", 1599, 11, 0},
        {PUBLIC "heart_scale", "", 270, 13, 2},
        {PUBLIC "thyroid.train", "", 3600, 21, 3},
        {PUBLIC "two-spiral.train", "", 193, 2, 2},
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        percl_data *data = read_path(files[i].path, files[i].settings);
        const percl_data_info *info = percl_data_about(data);
        cr_expect(info->rows == files[i].rows && info->features == files[i].features &&
                      info->classes == files[i].classes,
                  "%s", files[i].path);
        percl_data_free(data);
    }
}

static void expect_records(const char *path, json_t *rows) {
    percl_error error;
    percl_source source = {.error = &error};
    percl_records records;
    percl_record header, record;
    cr_assert_eq(percl_source_open(&source, path), PERCL_OK);
    percl_records_open(&records, &source, ',');
    records.keep = true;
    cr_assert_eq(percl_records_next(&records, &header), PERCL_OK);
    for (size_t row = 0; row <= json_array_size(rows); row++) {
        cr_assert_eq(percl_records_next(&records, &record), PERCL_OK, "%s", error.message);
        const json_t *expected = json_array_get(rows, row);
        cr_assert_eq(record.count, json_object_size(expected), "%s", path);
        for (size_t i = 0; i < record.count; i++) {
            cr_assert_str_eq(
                percl_record_cell(&record, i),
                json_string_value(json_object_get(expected, percl_record_cell(&header, i))));
        }
    }
    percl_records_close(&records);
    percl_source_close(&source);
}

Test(public_files, csv_spectrum_parses_to_its_expected_values) {
    need_files();
    const size_t count = count_entries(PUBLIC "csv-spectrum/csvs");
    cr_assert(count > 0 && count == count_entries(PUBLIC "csv-spectrum/json"));
    for (size_t i = 0; i < count; i++) {
        const percl_path table = entry_in(PUBLIC "csv-spectrum/csvs", i);
        const char *name = percl_file_name(table.text);
        percl_path answer;
        percl_format(answer.text, sizeof answer.text, "%scsv-spectrum/json/%.*s.json", PUBLIC,
                     (int)strcspn(name, "."), name);
        json_t *rows = json_load_file(answer.text, 0, NULL);
        cr_assert_gt(json_array_size(rows), 0);
        expect_records(table.text, rows);
        percl_data *data = read_path(table.text, "task=classification categorical=1");
        cr_expect_eq(percl_data_about(data)->rows + percl_data_about(data)->skipped_rows,
                     json_array_size(rows), "%s", table.text);
        cr_expect_eq(percl_data_about(data)->columns, json_object_size(json_array_get(rows, 0)));
        percl_data_free(data);
        json_decref(rows);
    }
}
