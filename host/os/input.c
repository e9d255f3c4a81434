#include "os/input.h"

#include "base/error.h"
#include "base/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { MOST_INFLATION = 1032 /* the best ratio that deflate can reach */ };

static percl_status cannot(const percl_input *input, const char *action, percl_error *error) {
    char cause[128] = "";
    if (errno == ENOMEM) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    strerror_r(errno, cause, sizeof cause);
    return PERCL_FAIL(error, PERCL_ERROR_FILE, "cannot %s %s: %s; check the path", action,
                      input->name, cause);
}

percl_status percl_input_open(percl_input *input, const char *path, percl_error *error) {
    const bool piped = strcmp(path, "-") == 0;
    *input = (percl_input){.name = piped ? "standard input" : path};
    const int file =
        piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return cannot(input, "open", error);
    }
    struct stat about;
    const bool regular = fstat(file, &about) == 0 && S_ISREG(about.st_mode);
    input->size = regular ? (size_t)about.st_size : SIZE_MAX;
    input->file = gzdopen(file, "rb");
    if (!input->file) {
        close(file);
        return PERCL_OUT_OF_MEMORY(error);
    }
    gzbuffer(input->file, PERCL_INPUT_BLOCK / 2);
    return PERCL_OK;
}

void percl_input_close(percl_input *input) {
    if (input->file) {
        gzclose(input->file);
    }
}

percl_status percl_input_read(percl_input *input, char *to, size_t room, size_t *count,
                              percl_error *error) {
    const int got = gzread(input->file, to, (unsigned)percl_min(room, PERCL_INPUT_BLOCK));
    int code = Z_OK;
    gzerror(input->file, &code);
    *count = got > 0 ? (size_t)got : 0;
    if (code == Z_MEM_ERROR) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    if (code == Z_ERRNO) {
        return cannot(input, "read", error);
    }
    if (code != Z_OK) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "%s: the gzip data is %s; copy the file again",
                          input->name, code == Z_BUF_ERROR ? "cut short" : "damaged");
    }
    return PERCL_OK;
}

size_t percl_input_most_bytes(const percl_input *input) {
    return percl_times(input->size, gzdirect(input->file) ? 1 : MOST_INFLATION);
}
