/* percl trains and runs perceptrons and multilayer perceptrons on any OpenCL device.
 *
 * Conventions of the whole API:
 * - A call that can fail returns a percl_status and takes a percl_error last, which may be NULL.
 *   On failure its outputs hold nothing that needs releasing.
 * - Pointer arguments are borrowed for the call unless its comment says otherwise. Every _free and
 *   _close function accepts NULL, and NULL options mean the defaults.
 * - Structs start with their size and only grow at the end. Where the caller owns one, the caller
 *   sets `size` to its sizeof.
 * - The library never prints or exits, and ignores the locale. Separate handles work from separate
 *   threads; a const handle may be shared between threads. Text is UTF-8.
 */
#ifndef PERCL_PERCL_H
#define PERCL_PERCL_H

#include <percl/arrow.h>
#include <percl/bench.h>
#include <percl/data.h>
#include <percl/device.h>
#include <percl/evaluation.h>
#include <percl/file.h>
#include <percl/gradcheck.h>
#include <percl/model.h>
#include <percl/options.h>
#include <percl/predict.h>
#include <percl/status.h>
#include <percl/step.h>
#include <percl/train.h>

#endif
