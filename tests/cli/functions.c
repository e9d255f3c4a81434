/* Grids, Fourier features, sines and --preset function, as the command's user meets them. */
#include "shell.h"

#include <math.h>
#include <stdio.h>

SHELL_SUITE(functions);

/* A picture of 24 by 20 pixels whose corner is at (left, 0), with a texture in r and a ramp in g.
 * `others` are any further columns' cells, which take turns. */
static void write_picture(const char *path, int left, const char *others) {
    FILE *file = fopen(path, "w");
    cr_assert(file);
    fprintf(file, "x,y,r,g%s\n", *others ? ",kind" : "");
    for (unsigned i = 0; i < 24 * 20; i++) {
        fprintf(file, "%u,%u,%u,%u", (unsigned)left + i % 24, i / 24, i * i * 2654435761U >> 28,
                i % 24);
        fprintf(file, *others ? ",%c\n" : "\n", *others ? others[i % strlen(others)] : 0);
    }
    cr_assert_eq(fclose(file), 0);
}

/* A smooth function of three inputs, at scattered points. */
static void write_samples(const char *path, unsigned first, unsigned count) {
    FILE *file = fopen(path, "w");
    cr_assert(file);
    fputs("a,b,c,t\n", file);
    for (unsigned i = first; i < first + count; i++) {
        const double a = fmod(i * 0.8191725, 1), b = fmod(i * 0.6710436, 1),
                     c = fmod(i * 0.5497005, 1);
        fprintf(file, "%f,%f,%f,%f\n", 100 * a, b, c, sin(3 * a) * b + c * c);
    }
    cr_assert_eq(fclose(file), 0);
}

#define PICTURE "percl train p.csv --target r,g"
#define BRIEFLY " --hidden 8 --epochs 2" ON_HOST

static double rmse_of_target(const json_t *measures, size_t target) {
    return number(json_array_get(json_object_get(measures, "by_target"), target), "rmse");
}

Test(functions, the_preset_learns_a_texture_by_heart) {
    write_picture("p.csv", 100, "");
    const json_t *result = parse(run(0, PICTURE " --preset function -o m --json"));
    cr_assert_eq(number(result, "training_rows"), 480);
    cr_assert(number(result, "dropout") == 0 && number(result, "weight_decay") == 0);
    cr_assert_lt(rmse_of_target(result, 0), 0.1); /* of 16 levels */
    run(0, "grep -qa '\"grid\":\"2,[0-9]*,1024,23\"' m");
}

Test(functions, the_preset_interpolates_smooth_samples) {
    write_samples("s.csv", 0, 300);
    write_samples("t.csv", 1000, 300);
    const json_t *result = parse(run(0, "percl train s.csv --test t.csv --preset function --json"));
    cr_assert_gt(number(json_object_get(result, "test"), "r2"), 0.9999);
}

Test(functions, the_preset_chooses_by_the_detail_and_not_by_the_lattice) {
    write_picture("p.csv", 0, "");
    const char *const line = "percl train p.csv --preset function --target %s --ignore %s" BRIEFLY;
    assert_has(run(0, line, "r", "g").out, "grid embedding");
    cr_assert_null(strstr(run(0, line, "g", "r").out, "embedding"));
    cr_assert_str_eq(string(parse(run(0, line, "r --json", "g")), "task"), "regression");
    cr_assert_str_eq(string(parse(run(0, line, "r --json --task classification", "g")), "task"),
                     "classification");
}

static bool takes_a_grid(double cycles, unsigned frames) {
    FILE *file = fopen("tone.csv", "w");
    cr_assert(file);
    fputs("constant,frame,time,y\n", file);
    for (unsigned i = 0; i < 2000; i++) {
        const double time = i / 2000.0, phase = i % frames;
        fprintf(file, "7,%u,%f,%f\n", i % frames, time, sin(6.283185 * cycles * time + phase));
    }
    cr_assert_eq(fclose(file), 0);
    return strstr(run(0, "percl train tone.csv --preset function" BRIEFLY).out, "grid embedding");
}

Test(functions, a_fast_tone_is_detail_whatever_short_inputs_stand_beside_it) {
    for (unsigned frames = 1; frames <= 3; frames += 2) {
        cr_assert(takes_a_grid(50, frames) && takes_a_grid(20, frames));
        cr_assert(!takes_a_grid(2, frames));
    }
}

Test(functions, every_preset_scales_coordinates_to_their_range) {
    write_picture("p.csv", 100, "");
    const char *const presets[] = {"plain", "auto", "fast", "function"};
    /* x runs from 100 to 123. */
    const char *const cases[][2] = {{"--embedding grid", "100.0,.\"scale.\":0.043478"},
                                    {"--embedding fourier", "100.0,.\"scale.\":0.043478"},
                                    {"--activation sine", "111.5,.\"scale.\":0.086956"}};
    for (size_t i = 0; i < 12; i++) {
        const outcome done =
            run(0, PICTURE " --preset %s %s --epochs 0 --validation 0 -o m" ON_HOST, presets[i / 3],
                cases[i % 3][0]);
        cr_assert_null(strstr(done.err, "beyond"));
        run(0, "grep -qa 'center.\":%s' m", cases[i % 3][1]);
    }
    assert_has(run(0, PICTURE " --embedding grid --scale none" BRIEFLY).err, "beyond the grid");
}

Test(functions, options_that_cannot_apply_are_refused) {
    write_file("wide.csv", "a,b,c,d,e,t\n1,2,3,4,5,0.5\n2,3,4,5,7,1.5\n");
    write_file("words.csv", "a,t\nu,0.5\nv,1.5\nu,0.25\n");
    const char *const cases[][2] = {
        {"wide.csv --embedding grid", "1 to 4 numeric inputs, but there are 5"},
        {"words.csv --embedding grid", "1 to 4 numeric inputs, but there are 0"},
        {"moons.csv --embedding grid --grid-size 1000", "power of two"},
        {"moons.csv --grid-levels 4", "--grid-levels does not apply without --embedding grid"},
        {"moons.csv --embedding grid --fourier-scale 2", "without --embedding fourier"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_has(run(2, "percl train %s" ON_HOST, cases[i][0]).err, cases[i][1]);
    }
}

Test(functions, a_narrow_precision_gets_a_notice_where_it_rounds_coordinates) {
    const char *const line = "percl train moons.csv --preset plain --epochs 1 --precision bf16 %s";
    assert_has(run(0, line, "--embedding fourier").err, "blurs fine detail");
    cr_assert_null(strstr(run(0, line, "--activation gelu").err, "blurs fine detail"));
}

/* One level gives fewer values than the grid takes numbers. */
Test(functions, init_keeps_the_embedding_and_adds_new_categories) {
    write_picture("p.csv", 0, "bc");
    write_picture("later.csv", 4, "abc");
    const char *const embeddings[][2] = {
        {"grid --grid-levels 1 --grid-resolution 5", "--grid-levels 2"},
        {"fourier --fourier-features 7", "--fourier-features 8"}};
    for (size_t i = 0; i < 2; i++) {
        run(0, "percl train p.csv --target r --preset function -o m --embedding %s" BRIEFLY,
            embeddings[i][0]);
        const char *const line = "percl train later.csv --target r --preset function --init m "
                                 "--epochs 0 -o n %s" ON_HOST;
        cr_assert_eq(occurrences(run(0, line, "").err, "beyond the grid"), i == 0);
        cr_assert_str_eq(run(0, "percl predict n p.csv" ON_HOST).out,
                         run(0, "percl predict m p.csv" ON_HOST).out);
        assert_has(run(2, line, embeddings[i][1]).err, "differs from that of the model");
    }
}

Test(functions, sweeps_folds_and_ensembles_serve_every_command) {
    write_picture("p.csv", 0, "ab");
    run(0, "echo 3,3,1,3,z >> p.csv"); /* so that one fold has fewer inputs */
    const char *const networks[] = {"--embedding grid --grid-levels 3 --grid-size 64",
                                    "--embedding fourier --fourier-features 9",
                                    "--activation sine"};
    for (size_t i = 0; i < 3; i++) {
        const json_t *sweep =
            parse(run(0,
                      "percl sweep p.csv --target r,g %s --hidden 5 --folds 2 --ensemble 2 "
                      "--validation 0 -o m --report r.html --json" BRIEFLY,
                      networks[i]));
        const json_t *best = json_array_get(json_object_get(sweep, "models"), 0);
        const json_t *saved = parse(run(0, "percl eval m p.csv --json" ON_HOST));
        for (size_t t = 0; t < 2; t++) {
            cr_assert_float_eq(rmse_of_target(best, t), rmse_of_target(saved, t), 1e-5);
        }
        run(0, "percl explain m p.csv --repeats 1 && percl embed m p.csv --layer 1");
        run(0, "percl gradcheck --layers 3,6,2 %s" ON_HOST, networks[i]);
    }
}

Test(functions, each_target_has_its_own_errors) {
    write_picture("p.csv", 0, "");
    const char *const line = PICTURE " --validation 0.25 -o m --report r.html %s" BRIEFLY;
    const json_t *held_out = json_object_get(parse(run(0, line, "--json")), "validation");
    const double r = rmse_of_target(held_out, 0), g = rmse_of_target(held_out, 1);
    cr_assert_float_eq(hypot(r, g) / sqrt(2), number(held_out, "rmse"), 1e-6);
    char text[32];
    snprintf(text, sizeof text, "%#.6g", g);
    const char *row = strstr(run(0, line, "").out, "\n  g ");
    cr_assert(row && strstr(row, text) && strstr(row, text) < strchr(row + 1, '\n'));
    assert_has(contents("r.html"), text);
    assert_has(run(0, "percl eval m p.csv").out, "\n  r ");
}
