/* Fits a picture with a hash grid, on this program's own OpenCL buffers. The network learns each
 * pixel's colour from its coordinates.
 *
 *   image [RESULT.ppm [PICTURE.ppm]]
 *
 * The result shows the picture beside the network's. The default picture is a Julia set. */
#include "own_queue.h"

#include <math.h>

typedef struct {
    size_t width, height;
    float *colours; /* [height, width, 3], from 0 to 1 */
} picture;

static void require(int holds, const char *message) {
    if (!holds) {
        fprintf(stderr, "%s\n", message);
        exit(1);
    }
}

static float *floats(size_t count) {
    float *values = calloc(count, sizeof *values);
    require(values != NULL, "out of memory");
    return values;
}

static picture draw_julia_set(size_t side) {
    const picture drawn = {side, side, floats(3 * side * side)};
    for (size_t i = 0; i < side * side; i++) {
        const size_t row = i / side, column = i % side;
        double x = 2.0 * (double)column / (double)side - 1,
               y = 2.0 * (double)row / (double)side - 1;
        double glow = 0;
        for (int n = 0; n < 60 && x * x + y * y < 100; n++) {
            const double next = x * x - y * y - 0.8;
            y = 2 * x * y + 0.2;
            x = next;
            glow += exp(-x * x - y * y);
        }
        for (size_t c = 0; c < 3; c++) {
            drawn.colours[3 * i + c] = (float)(0.5 - 0.5 * cos(0.14 * glow + 0.5 * (double)c));
        }
    }
    return drawn;
}

/* The next number of a PPM file's header, and the one space after it. */
static size_t read_number(FILE *file) {
    char word[8] = "";
    while (fscanf(file, " %1[#]", word) == 1 && fscanf(file, "%*[^\n]") == 0) {
    }
    require(fscanf(file, "%7[0-9]%*c", word) == 1, "the picture's header is malformed");
    return strtoul(word, NULL, 10);
}

static picture read_ppm(const char *path) {
    FILE *file = fopen(path, "rb");
    require(file && getc(file) == 'P' && getc(file) == '6',
            "give the picture as a binary PPM file");
    const size_t width = read_number(file), height = read_number(file);
    require(width > 0 && height > 0 && read_number(file) == 255, "give pixels of 8 bits a colour");
    const picture read = {width, height, floats(3 * width * height)};
    for (size_t i = 0; i < 3 * width * height; i++) {
        const int byte = getc(file);
        require(byte != EOF, "the picture's file ends early");
        read.colours[i] = (float)byte / 255;
    }
    fclose(file);
    return read;
}

static void write_side_by_side(const char *path, picture left, const float *right) {
    FILE *file = fopen(path, "wb");
    require(file != NULL, "cannot write the result");
    fprintf(file, "P6\n%zu %zu\n255\n", 2 * left.width, left.height);
    for (size_t line = 0; line < 2 * left.height; line++) {
        const float *colours = (line % 2 ? right : left.colours) + line / 2 * 3 * left.width;
        for (size_t i = 0; i < 3 * left.width; i++) {
            putc((int)lroundf(255 * fminf(fmaxf(colours[i], 0), 1)), file);
        }
    }
    require(fclose(file) == 0, "cannot write the result");
}

/* Trains on the coordinates and colours of `data`, and writes the network's colours to `fitted`. */
static void fit(cl_command_queue queue, const percl_buffers *data, size_t side, cl_mem fitted) {
    static const char *const settings[][2] = {
        {"preset", "plain"},    {"embedding", "grid"}, {"hidden", "64,64"},
        {"activation", "relu"}, {"optimizer", "adam"}, {"lr", "0.01"},
        {"schedule", "cosine"}, {"epsilon", "1e-15"},  {"beta2", "0.99"},
        {"batch", "4096"},      {"epochs", "30"}};
    percl_options *options = NULL;
    percl_device *device = NULL;
    percl_model *model = NULL;
    check(percl_options_create(&options, &error));
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        check(percl_options_set(options, settings[i][0], settings[i][1], &error));
    }
    check(percl_options_set_number(options, "grid-resolution", (double)side, &error));

    check(percl_device_open_queue(queue, NULL, &device, &error));
    check(percl_train_buffers(device, data, options, &model, &error));
    check(percl_predict_buffers(device, model, data->features, data->rows, fitted, NULL, &error));

    percl_model_free(model);
    percl_device_close(device);
    percl_options_free(options);
}

int main(int argc, char **argv) {
    const picture given = argc > 2 ? read_ppm(argv[2]) : draw_julia_set(256);
    const size_t pixels = given.width * given.height;
    const size_t side = given.width > given.height ? given.width : given.height;
    float *points = floats(2 * pixels), *found = floats(3 * pixels);
    for (size_t i = 0; i < pixels; i++) { /* a grid covers the unit square */
        const size_t row = i / given.width, column = i % given.width;
        points[2 * i] = ((float)column + 0.5F) / (float)side;
        points[2 * i + 1] = ((float)row + 0.5F) / (float)side;
    }

    cl_context context = NULL;
    cl_command_queue queue = open_queue(&context);
    cl_mem fitted = make_buffer(context, pixels, 3, NULL);
    const percl_buffers data = {.size = sizeof data,
                                .rows = pixels,
                                .columns = 2,
                                .features = make_buffer(context, pixels, 2, points),
                                .task = PERCL_TASK_REGRESSION,
                                .outputs = 3,
                                .targets = make_buffer(context, pixels, 3, given.colours)};
    fit(queue, &data, side, fitted);
    check_cl(clEnqueueReadBuffer(queue, fitted, CL_TRUE, 0, 3 * pixels * sizeof *found, found, 0,
                                 NULL, NULL));
    clReleaseMemObject(data.features);
    clReleaseMemObject(data.targets);
    clReleaseMemObject(fitted);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);

    double squares = 0;
    for (size_t i = 0; i < 3 * pixels; i++) {
        squares += pow(found[i] - given.colours[i], 2);
    }
    const double psnr = -10 * log10(squares / (double)(3 * pixels));
    printf("PSNR: %.1f dB\n", psnr);
    if (argc > 1) {
        write_side_by_side(argv[1], given, found);
    }
    free(points);
    free(found);
    free(given.colours);
    return argc > 2 || psnr > 35 ? 0 : 1; /* the claim is about the Julia set */
}
