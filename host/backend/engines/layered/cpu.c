/* The layered engine in the cpu family. A wave is one job, and its one launch has a team of cores.
 */
#include "backend/engines/layered/layered.h"
#include "backend/engines/teams.h"
#include "base/error.h"

static void list(percl_layered *self, const percl_wave *wave) {
    Stage stage = percl_team_for(&self->base, wave->request.flags, wave->jobs,
                                 percl_units(self->base.store->device));
    stage.only_forward = wave->request.only_forward;
    percl_launches_add(&self->launches, (percl_listed_launch){&self->base.kernels, .stage = stage});
}

static void place(percl_runner *runner, size_t room) {
    percl_layered_place((percl_layered *)runner, room, list);
}

static percl_status build(percl_runner *runner, percl_error *error) {
    PERCL_TRY(percl_build_cpu_steps(runner, error));
    return percl_layered_build(runner, error);
}

const percl_form percl_layered_cpu = {.engine = "layered",
                                      .size = sizeof(percl_layered),
                                      .layout = PERCL_PANELS,
                                      .place = place,
                                      .build = build,
                                      .run = percl_layered_run,
                                      .close = percl_layered_close};
