/* Perceptrons approximate a disc. Each hidden one fires on the inner side of a tangent, and the
 * output fires where all of them do: inside a polygon. Twice the sides leave a quarter of the
 * error. */
#include "example.h"

#include <math.h>

enum { GRID = 200, POINTS = GRID * GRID, MOST_SIDES = 16 };

static percl_model *polygon(uint32_t sides) {
    float inwards[MOST_SIDES][2];
    float ones[MOST_SIDES];
    for (uint32_t i = 0; i < sides; i++) {
        const float angle = 6.2831853F * (float)i / (float)sides;
        inwards[i][0] = -cosf(angle);
        inwards[i][1] = -sinf(angle);
        ones[i] = 1;
    }
    const float all = 0.5F - (float)sides;
    percl_model *model = NULL;
    check(percl_model_create((uint32_t[]){2, sides, 1}, 2, "step", "step", &model, &error));
    check(percl_model_set_layer(model, 0, 0, &inwards[0][0], ones, &error));
    check(percl_model_set_layer(model, 0, 1, ones, &all, &error));
    return model;
}

int main(void) {
    static float points[POINTS][2];
    static int32_t inside[POINTS];
    for (int i = 0; i < POINTS; i++) {
        const div_t cell = div(i, GRID);
        points[i][0] = 2.4F * ((float)cell.rem + 0.5F) / GRID - 1.2F;
        points[i][1] = 2.4F * ((float)cell.quot + 0.5F) / GRID - 1.2F;
        inside[i] = hypotf(points[i][0], points[i][1]) <= 1;
    }
    percl_device *device = NULL;
    percl_data *data = NULL;
    check(percl_device_open(NULL, &device, &error));
    check(percl_data_from_array(&points[0][0], POINTS, 2, &data, &error));
    check(percl_data_set_labels(data, inside, 2, &error));
    const double coarse = 1 - report("8 perceptrons", device, polygon(8), data);
    const double fine = 1 - report("16 perceptrons", device, polygon(16), data);
    percl_data_free(data);
    percl_device_close(device);
    return coarse < 0.04 && fine < coarse / 3 ? 0 : 1;
}
