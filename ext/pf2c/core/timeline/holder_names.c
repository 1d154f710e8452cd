#include "core/timeline/holder_names.h"

static const pf2c_units *all_units(pf2c_holder_names *names) {
    if (!pf2c_select_is_filtered(names->selection)) return names->selected;
    if (names->all.profile) return &names->all;
    pf2c_selection everything = pf2c_select_all(names->selection->profile);
    everything.progress = names->selection->progress;
    names->failed = !pf2c_units_build(&names->all, &everything);
    return &names->all;
}

uint32_t pf2c_holder_names_unit(pf2c_holder_names *names, const pf2c_holder *holder) {
    const pf2c_units *units = all_units(names);
    if (names->failed) return 0;
    size_t unit = pf2c_units_at(units, holder->thread, holder->fiber, pf2c_holder_moment(holder));
    return unit == PF2C_NO_UNIT ? 0 : pf2c_units_get(units, unit).name;
}

void pf2c_holder_names_free(pf2c_holder_names *names) {
    pf2c_units_free(&names->all);
}
