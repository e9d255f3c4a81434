#include "base/os/decoder.h"

#include "base/error.h"

#include <errno.h>
#include <iconv.h>

percl_status percl_decoder_open(const char *encoding, percl_decoder **decoder, percl_error *error) {
    iconv_t opened = iconv_open("UTF-8", encoding);
    if ((intptr_t)opened != -1) {
        *decoder = (percl_decoder *)opened;
        return PERCL_OK;
    }
    if (errno == ENOMEM) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                      "--encoding \"%s\" is not known; `iconv -l` lists the names", encoding);
}

void percl_decoder_close(percl_decoder *decoder) {
    if (decoder) {
        iconv_close((iconv_t)decoder);
    }
}

void percl_decoder_convert(percl_decoder *decoder, char **from, size_t *left, char **to,
                           size_t *room) {
    iconv((iconv_t)decoder, from, left, to, room);
}
