#include "cli/report/contour.h"

#include <math.h>

/* The outline runs between the samples. It crosses an edge from a sample that is inside to the
 * neighbour in `direction`, which is not. Beyond the grid, nothing is inside. */
typedef struct {
    int x, y, direction;
} edge;

static const int step_x[4] = {1, 0, -1, 0};
static const int step_y[4] = {0, 1, 0, -1};

static bool on_grid(int x, int y) {
    return x >= 0 && y >= 0 && x < PERCL_GRID && y < PERCL_GRID;
}

static bool is_inside(const float *field, int x, int y) {
    return on_grid(x, y) && field[y * PERCL_GRID + x] > 0;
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

typedef struct {
    double x, y;
} pixel;

/* Where the function, taken as linear along the edge, is zero. */
static pixel crossing(const percl_chart *chart, const float *field, edge at) {
    const int x = at.x + step_x[at.direction];
    const int y = at.y + step_y[at.direction];
    const double inside = field[at.y * PERCL_GRID + at.x];
    const double way = on_grid(x, y) ? inside / (inside - field[y * PERCL_GRID + x]) : 0;
    const double share_x = (at.x + way * step_x[at.direction]) / (PERCL_GRID - 1);
    const double share_y = (at.y + way * step_y[at.direction]) / (PERCL_GRID - 1);
    return (pixel){percl_chart_x(chart, chart->x.low + share_x * (chart->x.high - chart->x.low)),
                   percl_chart_y(chart, chart->y.low + share_y * (chart->y.high - chart->y.low))};
}

/* Leaves out a point while the path to it from the last one drawn is as good as straight. */
static void write_loop(const percl_chart *chart, const float *field, edge at, unsigned char *seen) {
    const double most_detour = 0.01;
    const pixel start = crossing(chart, field, at);
    pixel drawn = start;
    pixel previous = start;
    double walked = 0;
    fprintf(chart->out, "M%.1f %.1f", start.x, start.y);
    while (!(seen[at.y * PERCL_GRID + at.x] & 1 << at.direction)) {
        seen[at.y * PERCL_GRID + at.x] |= (unsigned char)(1 << at.direction);
        at = next_edge(field, at);
        const pixel here = crossing(chart, field, at);
        const double stride = hypot(here.x - previous.x, here.y - previous.y);
        walked += stride;
        if (walked - hypot(here.x - drawn.x, here.y - drawn.y) > most_detour) {
            fprintf(chart->out, " %.1f %.1f", previous.x, previous.y);
            drawn = previous;
            walked = stride;
        }
        previous = here;
    }
    fputc('z', chart->out);
}

void percl_write_contour(const percl_chart *chart, const float *field) {
    unsigned char seen[PERCL_GRID * PERCL_GRID] = {0}; /* a bit for each direction */
    for (int y = 0; y < PERCL_GRID; y++) {
        for (int x = 0; x < PERCL_GRID; x++) {
            /* Every loop has an edge that leads to the right. */
            if (is_inside(field, x, y) && !is_inside(field, x + 1, y) &&
                !(seen[y * PERCL_GRID + x] & 1)) {
                write_loop(chart, field, (edge){x, y, 0}, seen);
            }
        }
    }
}
