#include "base/os/shared_file.h"

#include "base/error.h"
#include "base/os/file.h"
#include "base/os/native.h"

static percl_status status_of(int cause, percl_error *error) {
    return percl_file_status(cause, "write a copy of the data in",
                             "the folder for temporary files (" PERCL_TEMPORARY_VARIABLE ")",
                             error);
}

percl_status percl_shared_file_create(percl_shared_file *file, percl_error *error) {
    PERCL_TRY(status_of(percl_native_create_temporary(&file->path, &file->handle), error));
    file->temporary = true;
    const percl_path nameless = percl_native_path_of(file->handle);
    file->named = !nameless.text[0] || percl_remove_file(file->path.text) != 0;
    if (!file->named) {
        file->path = nameless;
    }
    return PERCL_OK;
}

percl_status percl_shared_file_append(percl_shared_file *file, const void *bytes, size_t size,
                                      percl_error *error) {
    return status_of(percl_write_all(file->handle, bytes, size), error);
}

void percl_shared_file_close(percl_shared_file *file) {
    if (file->temporary) {
        percl_native_close(file->handle);
    }
    if (file->named) {
        percl_remove_file(file->path.text);
    }
}
