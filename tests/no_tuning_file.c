/* Part of every suite, so that one that is run by hand also leaves the user's tuning file alone. */
#include <stdlib.h>

__attribute__((constructor)) static void hide_tuning_file(void) {
    setenv("PERCL_TUNING_FILE", "/dev/null", 1);
}
