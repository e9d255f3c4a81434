/* Prints the manual page. The build runs this; it is not installed. */
#include "command.h"

int main(void) {
    percl_print_manual();
    return fflush(stdout) != 0 || ferror(stdout);
}
