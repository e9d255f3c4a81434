/* IDX, NPY, LIBSVM, FANN and gzip. */
#include "base/random.h"
#include "files.h"

#include <unistd.h>
#include <zlib.h>

#define BYTES(text) text, sizeof(text) - 1

static const char *npy_file(const char *type, bool by_column, const char *shape, const void *bytes,
                            size_t size) {
    char file[1024] = "\x93NUMPY\1\0\x76";
    char header[118];
    snprintf(header, sizeof header, "{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }", type,
             by_column ? "True" : "False", shape);
    sprintf(file + 10, "%-117s\n", header);
    memcpy(file + 128, bytes, size);
    return file_of(file, 128 + size);
}

static const char *with_labels(const char *path) {
    static char settings[64];
    snprintf(settings, sizeof settings, "labels=%s", path);
    return settings;
}

Test(formats, idx_bytes_are_255ths_and_labels_are_classes) {
    const char *images = file_of(BYTES("\0\0\x08\3\0\0\0\2\0\0\0\1\0\0\0\2\0\x33\xFF\x66"));
    percl_data *data = read_path(images, with_labels(file_of(BYTES("\0\0\x08\1\0\0\0\2\x09\x04"))));
    EXPECT_FEATURES(data, 0, 0.2F, 1, 0.4F);
    EXPECT_TARGETS(data, 1, 0);
    cr_assert_str_eq(percl_data_class(data, 1), "9");
    percl_data_free(data);
    refuse_path(images, "", "--labels");
    refuse_path(images, with_labels(file_of(BYTES("\0\0\x08\1\0\0\0\1\x09"))), "has 2 rows, but");
    data = read_path(file_of(BYTES("\0\0\x0B\2\0\0\0\2\0\0\0\2\xFF\xFE\0\0\1\0\0\1")), "target=2");
    EXPECT_FEATURES(data, -2, 256);
    percl_data_free(data);
}

Test(formats, npy_elements_of_every_type) {
    static const struct {
        const char *type, *bytes;
        size_t size;
        float value;
    } cases[] = {
        {"|u1", BYTES("\xFE"), 254},
        {"|i1", BYTES("\xFE"), -2},
        {"|b1", BYTES("\1"), 1},
        {"<u2", BYTES("\0\x80"), 32768},
        {">i4", BYTES("\xFF\xFF\xFE\0"), -512},
        {"<i8", BYTES("\0\0\0\0\0\0\0\x80"), -0x1p63F},
        {"<f2", BYTES("\0\xBE"), -1.5F},
        {">f4", BYTES("\x3F\xC0\0\0"), 1.5F},
        {"<f4", BYTES("\0\0\xC0\x7F"), NAN},
        {"<f8", BYTES("\0\0\0\0\0\0\4\x40"), 2.5F},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char settings[96];
        snprintf(settings, sizeof settings, "numeric=1 task=regression %s",
                 with_labels(npy_file("|u1", false, "1,", BYTES("\7"))));
        percl_data *data = read_path(
            npy_file(cases[i].type, false, "1, 1", cases[i].bytes, cases[i].size), settings);
        EXPECT_FEATURES(data, cases[i].value);
        EXPECT_TARGETS(data, 7);
        percl_data_free(data);
    }
}

Test(formats, npy_in_fortran_order_with_one_hot_labels) {
    const char *labels = with_labels(npy_file("|u1", false, "2, 3", BYTES("\0\0\1\1\0\0")));
    percl_data *data = read_path(npy_file("|u1", true, "2, 3", BYTES("\1\4\2\5\3\6")), labels);
    EXPECT_FEATURES(data, 1, 2, 3, 4, 5, 6);
    EXPECT_TARGETS(data, 2, 0);
    cr_assert_eq(percl_data_about(data)->classes, 3);
    percl_data_free(data);
}

Test(formats, headers_that_lie_are_refused) {
    refuse_path(file_of(BYTES("\0\0\x08\2\x7F\xFF\xFF\xFF\0\0\x10\0\1\2")), "",
                "the file is shorter");
    refuse_path(file_of(BYTES("\0\0\x08\3\0\0\0\1")), "", "whole IDX header");
    refuse_path(npy_file("<f8", false, "99999999999999999999, 4", BYTES("\0")), "", "is shorter");
    refuse_path(npy_file("|u1", false, "2, 2", BYTES("\1\2\3\4\5")), "", "more data follows");
    refuse_path(npy_file("|u1", false, "0, 2", BYTES("")), "", "has 0 rows");
    refuse_path(npy_file("|O", false, "1, 1", BYTES("\1")), "", "not plain numbers");
    refuse_path(npy_file("<f2", false, "1, 2", BYTES("\0\x7C\0\0")), "", "row 1: column 1: inf");
    refuse_path(file_of(BYTES("\x93NUMPY\2\0\xFF\xFF\xFF\x7F{")), "", "limit of 64 KiB");
    refuse_text("2000000000 2 1\n1 2\n0\n", "", "promises 2000000000 rows");
    refuse_text("1 2 1\n1 2\n0\n3 4\n1\n", "", ":4: more data follows");
    refuse_text("2 2 1\n1 2\n0\n3 x\n1\n", "", ":4: column 2: \"x\" is not a number");
    refuse_text("1 1:1\n0 4000000000:1\n", "", ":2: \"4000000000:1\" is past the limit");
    refuse_text("1 2:1 1:1\n", "", "sort each line's indices");
    refuse_text("1,x 1:1\n", "", ":1: \"1,x\" is not a label");
    refuse_text("1 1:1\n0 16777217:1\n", "", "is past the limit of 16777216");
}

Test(formats, libsvm_fills_in_zeros) {
    percl_data *data = read_text("# note\n+1 1:0.5 3:-2 \r\n\n-1 qid:4 2:1e-1 # note\n1\n", "");
    EXPECT_FEATURES(data, 0.5F, 0, -2, 0, 0.1F, 0, 0, 0, 0);
    EXPECT_TARGETS(data, 1, 0, 1);
    cr_assert_str_eq(percl_data_class(data, 1), "+1");
    percl_data_free(data);
}

Test(formats, libsvm_takes_its_highest_index) {
    percl_data *data = read_text("1 1:1\n0 250000:1\n", "");
    cr_assert_eq(percl_data_about(data)->features, 250000);
    percl_data_free(data);
}

Test(formats, libsvm_rows_may_list_several_labels) {
    percl_data *data = read_text("10,2 1:1\n 2:1\n7 1:3\n", "");
    cr_assert_eq(percl_data_about(data)->task, PERCL_TASK_MULTILABEL);
    cr_assert_str_eq(percl_data_column(data, 4)->name, "10");
    EXPECT_TARGETS(data, 1, 0, 1, 0, 0, 0, 0, 1, 0);
    percl_encoder *encoder = fit(data, PERCL_SCALE_NONE, 0);
    percl_data_free(data);
    data = read_for(encoder, "7 2:1\n10,99 1:1\n", "");
    EXPECT_TARGETS(data, 0, 1, 0, 0, 0, 1);
    expect_notice(data, "labels that training never saw");
    percl_data_free(data);
    percl_encoder_free(encoder);
}

Test(formats, libsvm_may_begin_with_its_counts) {
    percl_data *data = read_text("2 2 3\n0,2 0:1\n1 1:4\n", "");
    EXPECT_TARGETS(data, 1, 0, 1, 0, 1, 0);
    expect_notice(data, "left out line 1");
    percl_data_free(data);
    refuse_text("3 2 3\n0,2 0:1\n1 1:4\n", "", "promises 3 rows");
}

Test(formats, npy_labels_may_be_text) {
    const char *features = npy_file("|u1", false, "3, 1", BYTES("\1\2\3"));
    const char *labels[] = {
        npy_file("<U2", false, "3,", BYTES("\xE9\0\0\0t\0\0\0a\0\0\0\0\0\0\0\xE9\0\0\0t\0\0\0")),
        npy_file("|S3", false, "3, 1", BYTES("éta\0\0ét"))};
    for (size_t i = 0; i < 2; i++) {
        percl_data *data = read_path(features, with_labels(labels[i]));
        EXPECT_TARGETS(data, 1, 0, 1);
        cr_assert_str_eq(percl_data_class(data, 1), "ét");
        percl_data_free(data);
    }
    refuse_path(labels[1], "", "only --labels may");
}

Test(formats, other_compressors_are_named_with_their_pipe) {
    refuse_path(file_of(BYTES("BZh91AY&SY\0\1")), "", "bzip2 -dc FILE | percl");
    refuse_path(file_of(BYTES("\xFD\x37zXZ\0\0")), "format=npy", "xz -dc FILE | percl");
    refuse_path(file_of(BYTES("\x28\xB5\x2F\xFD\4")), "", "zstd -dc FILE | percl");
}

/* `mode` is "ab" to compress the bytes, and "abT" to write them as they are. */
static void append(const char *path, const char *mode, const char *bytes, size_t size) {
    gzFile file = gzopen(path, mode);
    cr_assert_eq(gzwrite(file, bytes, (unsigned)size), (int)size);
    cr_assert_eq(gzclose(file), Z_OK);
}

Test(formats, a_table_may_start_as_json_or_parquet_does) {
    const char *const names[] = {"{a}", "{\"a\"}", "{\"a\":1}", "[{\"a\":\"}\"}]", "PAR1"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        char text[64];
        snprintf(text, sizeof text, "%s;y\n1;2\n3;4\n", names[i]);
        percl_data *data = read_text(text, "");
        EXPECT_FEATURES(data, 1, 3);
        percl_data_free(data);
    }
}

Test(formats, what_follows_gzip_data_is_read_or_refused) {
    const char *path = text_file("");
    append(path, "ab", BYTES("a,y\n1,p\n2,q\n"));
    append(path, "abT", BYTES("\0\0\n"));
    append(path, "ab", BYTES("3,p\n"));
    append(path, "abT", BYTES("\0\0"));
    percl_data *data = read_path(path, "");
    EXPECT_FEATURES(data, 1, 2, 3);
    percl_data_free(data);
    append(path, "abT", BYTES("4,q\n"));
    refuse_path(path, "", "not compressed follows the gzip data");

    path = text_file("");
    append(path, "ab", BYTES("a,y\n1,p\n2,q\n"));
    append(path, "abT", BYTES("\x1F"));
    refuse_path(path, "", "cut short");
    append(path, "abT", BYTES("3,p\n"));
    refuse_path(path, "", "damaged");
}

Test(formats, gzip_data_of_many_blocks_is_read_whole) {
    enum { ROWS = 40000 };
    static char text[ROWS * 16];
    static float values[ROWS];
    char *end = text;
    for (uint32_t i = 0; i < ROWS; i++) {
        values[i] = (float)(percl_random_bits(1, i) >> 8);
        end += sprintf(end, "%.0f,%u\n", (double)values[i], i % 2);
    }
    const char *path = text_file("");
    append(path, "ab", text, 1 << 16);
    append(path, "ab", text + (1 << 16), (size_t)(end - text) - (1 << 16));
    percl_data *data = read_path(path, "");
    expect_values(percl_data_features(data), percl_data_about(data)->rows, values, ROWS);
    percl_data_free(data);
    cr_assert_eq(truncate(path, 1 << 17), 0);
    refuse_path(path, "", "cut short");
}

Test(formats, fann_outputs_decide_the_task) {
    static const struct {
        const char *text;
        percl_task task;
        size_t rows, targets;
    } cases[] = {
        {"2 1 2\n5\n1 -1\n6\n-1 1\n", PERCL_TASK_CLASSIFICATION, 2, 1},
        {"2 2 1\n5 1\n1\n6 2\n-1\n", PERCL_TASK_CLASSIFICATION, 2, 1},
        {"2 1 2\n5\n1 1\n6\n0 1\n", PERCL_TASK_MULTILABEL, 2, 2},
        {"2 3 3\n5 6 7\n1 0.5 0\n6 7 8\n0 1 0\n", PERCL_TASK_REGRESSION, 2, 3},
        {"2 2 1\n5 6 0\n6 7 1\n", PERCL_TASK_CLASSIFICATION, 3, 1}, /* a table */
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        percl_data *data = read_text(cases[i].text, "");
        const percl_data_info *info = percl_data_about(data);
        cr_expect(info->task == cases[i].task && info->rows == cases[i].rows &&
                      info->targets == cases[i].targets,
                  "case %zu", i);
        percl_data_free(data);
    }
}

Test(formats, random_data_survives_every_format) {
    enum { ROWS = 9, COLUMNS = 5 };
    for (uint32_t seed = 0; seed < 10; seed++) {
        float features[ROWS * COLUMNS], targets[ROWS];
        char sparse[2048], fann[2048] = "9 5 1\n",
                           idx[12 + ROWS * (COLUMNS + 1) * 4] = "\0\0\x0D\2\0\0\0\x09\0\0\0\6";
        char *s = sparse, *f = fann + strlen(fann), *x = idx + 12;
        for (uint32_t i = 0; i < ROWS * (COLUMNS + 1); i++) {
            const uint32_t row = i / (COLUMNS + 1), column = i % (COLUMNS + 1);
            const bool zero = column < COLUMNS - 1 && percl_random_bits(seed + 99, i) % 3 == 0;
            const float value = zero ? 0 : (float)percl_random_normal(seed, i);
            *(column < COLUMNS ? &features[row * COLUMNS + column] : &targets[row]) = value;
            f += sprintf(f, "%.9g%c", (double)value, column + 1 < COLUMNS ? ' ' : '\n');
            uint32_t bits = 0;
            memcpy(&bits, &value, sizeof bits);
            for (int shift = 24; shift >= 0; shift -= 8) {
                *x++ = (char)(bits >> shift);
            }
        }
        for (size_t i = 0; i < (size_t)ROWS * COLUMNS; i++) {
            s += i % COLUMNS ? 0 : sprintf(s, "\n%.9g", (double)targets[i / COLUMNS]);
            s += features[i] == 0 ? 0
                                  : sprintf(s, " %zu:%.9g", i % COLUMNS + 1, (double)features[i]);
        }
        percl_data *all[] = {
            read_text(sparse, ""), read_text(fann, ""),
            read_path(file_of(idx, sizeof idx), "target=6"),
            read_path(npy_file(">f4", false, "9, 6", idx + 12, sizeof idx - 12), "")};
        for (size_t i = 0; i < 4; i++) {
            cr_assert_arr_eq(percl_data_features(all[i]), features, sizeof features);
            cr_assert_arr_eq(percl_data_targets(all[i]), targets, sizeof targets);
            percl_data_free(all[i]);
        }
    }
}
