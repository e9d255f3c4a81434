/* The decision boundaries of a classifier with two numeric features. The model predicts a grid of
 * points, and the region of each class is outlined and shaded. */
#include "cli/report/report.h"

#include "base/arena.h"
#include "base/random.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { GRID = 128, CELLS = GRID * GRID };
enum { MOST_PANELS = 24, MOST_POINTS = 1000, MOST_CLASSES = 256, KEYED_CLASSES = 35 };

/* Outlines are traced by marching squares. An outline runs between the grid's points, and crosses
 * each edge from a point that is inside the region to a neighbour, in `direction`, that is not.
 * Beyond the grid, nothing is inside. */
typedef struct {
    int x, y, direction;
} edge;

static const int step_x[4] = {1, 0, -1, 0};
static const int step_y[4] = {0, 1, 0, -1};

static bool on_grid(int x, int y) {
    return x >= 0 && y >= 0 && x < GRID && y < GRID;
}

static bool is_inside(const float *field, int x, int y) {
    return on_grid(x, y) && field[y * GRID + x] > 0;
}

/* Moves on along the outline, with the inside to the left. */
static edge next_edge(const float *field, edge at) {
    const int ahead = (at.direction + 1) % 4;
    const int x = at.x + step_x[ahead];
    const int y = at.y + step_y[ahead];
    if (!is_inside(field, x, y)) {
        return (edge){at.x, at.y, ahead};
    }
    if (!is_inside(field, x + step_x[at.direction], y + step_y[at.direction])) {
        return (edge){x, y, at.direction};
    }
    return (edge){x + step_x[at.direction], y + step_y[at.direction], (at.direction + 3) % 4};
}

/* Where the function, taken as linear along the edge, is zero. */
static percl_point crossing(const percl_chart *chart, const float *field, edge at) {
    const int x = at.x + step_x[at.direction];
    const int y = at.y + step_y[at.direction];
    const double inside = field[at.y * GRID + at.x];
    const double way = on_grid(x, y) ? inside / (inside - field[y * GRID + x]) : 0;
    const double share_x = (at.x + way * step_x[at.direction]) / (GRID - 1);
    const double share_y = (at.y + way * step_y[at.direction]) / (GRID - 1);
    return percl_chart_pixel(
        chart, (percl_point){chart->x.low + share_x * (chart->x.high - chart->x.low),
                             chart->y.low + share_y * (chart->y.high - chart->y.low)});
}

/* Leaves out a point while the path to it from the last one drawn is as good as straight. */
static void write_loop(const percl_chart *chart, const float *field, edge at, unsigned char *seen) {
    const double most_detour = 0.01;
    const percl_point start = crossing(chart, field, at);
    percl_point drawn = start;
    percl_point previous = start;
    double walked = 0;
    fprintf(chart->page->stream.out, "M%.1f %.1f", start.x, start.y);
    while (!(seen[at.y * GRID + at.x] & 1 << at.direction)) {
        seen[at.y * GRID + at.x] |= (unsigned char)(1 << at.direction);
        at = next_edge(field, at);
        const percl_point here = crossing(chart, field, at);
        const double stride = hypot(here.x - previous.x, here.y - previous.y);
        walked += stride;
        if (walked - hypot(here.x - drawn.x, here.y - drawn.y) > most_detour) {
            fprintf(chart->page->stream.out, " %.1f %.1f", previous.x, previous.y);
            drawn = previous;
            walked = stride;
        }
        previous = here;
    }
    fputc('z', chart->page->stream.out);
}

/* Outlines the region where `field` is positive, as closed loops of SVG path data that are filled
 * by the even-odd rule. `field` is [GRID, GRID], y by x, and spans the chart's axes. */
static void write_contour(const percl_chart *chart, const float *field) {
    unsigned char seen[GRID * GRID] = {0}; /* a bit for each direction */
    for (int y = 0; y < GRID; y++) {
        for (int x = 0; x < GRID; x++) {
            /* Every loop has an edge that leads to the right. */
            if (is_inside(field, x, y) && !is_inside(field, x + 1, y) &&
                !(seen[y * GRID + x] & 1)) {
                write_loop(chart, field, (edge){x, y, 0}, seen);
            }
        }
    }
}

typedef struct {
    const percl_report *report;
    percl_chart chart;
    size_t classes, columns[2];
    percl_data *grid;
    float *predictions, *probabilities, *field; /* [CELLS], [CELLS, classes], [CELLS] */
} plane;

/* Names the axes. Returns false if the features are not two numbers. */
static bool find_axes(const percl_data *data, percl_chart *chart, size_t columns[2]) {
    const percl_data_info *info = percl_data_about(data);
    size_t numbers = 0;
    for (size_t i = 0; info->features == 2 && i < info->columns; i++) {
        const percl_column_info *column = percl_data_column(data, i);
        if (strcmp(column->role, "number") == 0) {
            columns[numbers] = i;
            (numbers++ ? &chart->y : &chart->x)->label = column->name;
        }
    }
    for (size_t row = 0; numbers == 2 && row < info->rows; row++) {
        if (!isnan(percl_data_targets(data)[row])) {
            percl_chart_include(chart, percl_data_value(data, columns[0], row),
                                percl_data_value(data, columns[1], row));
        }
    }
    percl_chart_settle(chart);
    return numbers == 2 && data->schema.parts == 0 &&
           !percl_has_role(&data->schema, PERCL_ROLE_TEXT);
}

static double grid_value(const percl_chart_axis *axis, size_t index) {
    const double value = axis->low + (axis->high - axis->low) * (double)index / (GRID - 1);
    return fmin(fmax(value, -FLT_MAX), FLT_MAX);
}

static percl_status make_grid(percl_arena *arena, plane *view) {
    percl_error *error = view->report->error;
    double *points = NULL;
    PERCL_TRY_ALLOCATE(arena, points, 2 * (size_t)CELLS, error);
    PERCL_TRY_ALLOCATE(arena, view->predictions, CELLS, error);
    PERCL_TRY_ALLOCATE(arena, view->probabilities, CELLS * view->classes, error);
    PERCL_TRY_ALLOCATE(arena, view->field, CELLS, error);
    for (size_t cell = 0; cell < CELLS; cell++) {
        points[2 * cell] = grid_value(&view->chart.x, cell % GRID);
        points[2 * cell + 1] = grid_value(&view->chart.y, cell / GRID);
    }
    return percl_data_from_array_f64(points, CELLS, 2, view->report->trained.best, &view->grid,
                                     error);
}

/* The log ratio of a class's probability to its nearest rival's. */
static float log_odds(const plane *view, size_t cell, size_t label) {
    const float *p = view->probabilities + cell * view->classes;
    float rival = 0;
    for (size_t other = 0; other < view->classes; other++) {
        rival = other != label && p[other] > rival ? p[other] : rival;
    }
    return logf((p[label] + FLT_MIN) / (rival + FLT_MIN));
}

static size_t clamped(size_t index, int offset) {
    const int moved = (int)index + offset;
    return (size_t)(moved < 0 ? 0 : moved < GRID ? moved : GRID - 1);
}

/* The votes for a class around a cell, less those against. */
static float local_vote(const plane *view, size_t cell, size_t label) {
    const int reach = 4;
    float vote = 0;
    for (int y = -reach; y <= reach; y++) {
        const float *row = view->predictions + clamped(cell / GRID, y) * GRID;
        for (int x = -reach; x <= reach; x++) {
            vote += row[clamped(cell % GRID, x)] == (float)label ? 1 : -1;
        }
    }
    return vote;
}

/* By how much a class wins or loses in a grid cell. The sign comes from the prediction. The size
 * only decides where the outline runs between two cells, so it should be nearly linear there. */
static float margin_of(const plane *view, size_t cell, size_t label, bool has_probabilities) {
    const float lead =
        has_probabilities ? log_odds(view, cell, label) : local_vote(view, cell, label);
    const float size = fmaxf(fabsf(lead), FLT_MIN);
    return view->predictions[cell] == (float)label ? size : -size;
}

static percl_status write_regions(plane *view, size_t rank) {
    const percl_report *report = view->report;
    const bool has_probabilities = !percl_is_perceptron(report->trained.job);
    PERCL_CLEARED_BY(percl_discard_model) percl_model *model = NULL;
    PERCL_TRY(percl_job_model(report->trained.job, rank, &model, report->error));
    PERCL_TRY(percl_predict(report->device, model, view->grid, view->predictions,
                            has_probabilities ? view->probabilities : NULL, report->error));
    for (size_t label = 0; label < view->classes; label++) {
        for (size_t cell = 0; cell < CELLS; cell++) {
            view->field[cell] = margin_of(view, cell, label, has_probabilities);
        }
        fprintf(view->report->out, "<path class=\"region\" fill=\"%s\" d=\"", percl_colour(label));
        write_contour(&view->chart, view->field);
        fputs("\"/>\n", view->report->out);
    }
    return PERCL_OK;
}

/* Adds a series of marks for each class, with a sample of its rows. */
static void add_rows(plane *view) {
    const percl_data *data = view->report->trained.data;
    const size_t rows = percl_data_about(data)->rows;
    const size_t points = percl_min(rows, MOST_POINTS);
    for (size_t label = 0; label < view->classes; label++) {
        const char *name = label < KEYED_CLASSES ? percl_data_class(data, label) : NULL;
        percl_chart_series(&view->chart, (percl_series){name, label, .marks = PERCL_MARKS});
        for (size_t point = 0; point < points; point++) {
            const size_t row = percl_sampled_row(point, points, rows);
            if (percl_data_targets(data)[row] == (float)label) {
                percl_chart_point(&view->chart, percl_data_value(data, view->columns[0], row),
                                  percl_data_value(data, view->columns[1], row));
            }
        }
    }
}

/* The first panel draws the rows, and the others refer to it. */
static percl_status write_panel(plane *view, size_t rank, bool first) {
    const percl_job *job = view->report->trained.job;
    FILE *out = view->report->out;
    fputs("<figure>", out);
    if (percl_job_about(job)->results > 1) {
        fprintf(out, "<figcaption><b>%s</b> ·&nbsp;%.1f%%</figcaption>",
                percl_model_name(job, rank).text,
                100 * percl_job_result(job, rank)->train->accuracy);
    }
    percl_chart_begin(&view->chart);
    const percl_status status = write_regions(view, rank);
    if (first) {
        fputs("<g id=\"points\">", out);
        percl_chart_draw(&view->chart);
        fputs("</g>\n", out);
    } else {
        fputs("<use href=\"#points\"/>", out);
    }
    percl_chart_end(&view->chart);
    fputs("</figure>\n", out);
    return status;
}

static void write_heading(const plane *view, size_t panels) {
    const percl_data *data = view->report->trained.data;
    const size_t results = percl_job_about(view->report->trained.job)->results;
    FILE *out = view->report->out;
    fprintf(out,
            "<section%s><h2>Decision boundar%s</h2>\n<p>Marks are %s, and shading is the "
            "predicted class.",
            panels > 1 ? " class=\"wide\"" : "", panels > 1 ? "ies" : "y",
            percl_data_about(data)->rows > MOST_POINTS ? "a sample of the rows" : "the rows");
    fputs(results > 1 ? " Percentages are training accuracy." : "", out);
    if (panels < results) {
        fprintf(out, " These are the best %zu of %zu models.", panels, results);
    }
    fputs("</p>\n<div class=\"legend\">", out);
    percl_chart_keys(&view->chart);
    fputs(view->classes > KEYED_CLASSES ? "<span>and more, whose marks repeat</span>" : "", out);
    fprintf(out, "</div>\n<div%s>\n", panels > 1 ? " class=\"panels\"" : "");
}

percl_status percl_report_boundaries(const percl_report *report) {
    const size_t panels = percl_min(report->finished, MOST_PANELS);
    plane view = {.report = report,
                  .classes = percl_data_about(report->trained.data)->classes,
                  .chart = {.page = report->page,
                            .width = panels > 1 ? 252 : PERCL_CHART_WIDTH,
                            .height = panels > 1 ? 204 : 400,
                            .plain = true}};
    if (view.classes == 0 || view.classes > MOST_CLASSES ||
        !find_axes(report->trained.data, &view.chart, view.columns)) {
        return PERCL_OK;
    }
    PERCL_SCRATCH(scratch);
    percl_status status = make_grid(&scratch, &view);
    add_rows(&view);
    write_heading(&view, panels);
    for (size_t i = 0, drawn = 0; status == PERCL_OK && drawn < panels; i++) {
        if (report->by_size[i].rank < panels) {
            status = write_panel(&view, report->by_size[i].rank, drawn++ == 0);
        }
    }
    fputs("</div></section>\n", report->out);
    percl_chart_free(&view.chart);
    percl_data_free(view.grid);
    return status;
}
