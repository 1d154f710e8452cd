/* Native::Selection#add_delays and #add_delays_if_quick, which give its model the metrics gvl-delay and lock-delay.
 * A filter on stacks that was set before would not know the stack that they may add. */
#include "binding/report.h"
#include "core/timeline/delays.h"

/* About a tenth of a second. */
enum { MOST_QUICK_SAMPLES = 1000000 };

static bool add_delays(const pf2c_selection *selection, void *context, pf2c_sink *sink, pf2c_error *error) {
    pf2c_model *model = context;
    pf2c_samples found = {0};
    bool done = pf2c_delays_find(selection, &found, error) && !(selection->progress && selection->progress->cancelled);
    if (done && model->users > 1)
        done = pf2c_error_set(error, "the profile cannot gain a metric while a report of it is being written");
    done = done && (!pf2c_delays_are_due(&model->profile) || pf2c_delays_add(&model->profile, &found, error));
    pf2c_samples_free(&found);
    return done;
}

/* No other thread gets to begin a report meanwhile. */
static bool add_delays_at_once(const pf2c_selection *selection, void *context, pf2c_sink *sink, pf2c_error *error) {
    pf2c_selection unwatched = *selection;
    unwatched.progress = NULL;
    return add_delays(&unwatched, context, sink, error);
}

static bool is_small(const pf2c_profile *profile) {
    return profile->samples.count <= MOST_QUICK_SAMPLES;
}

static VALUE selection_add_delays(VALUE self) {
    pf2c_model *model = pf2c_binding_model_of(self);
    if (pf2c_delays_are_due(&model->profile))
        pf2c_binding_stream(self, Qnil, is_small(&model->profile) ? add_delays_at_once : add_delays, model);
    return self;
}

/* Not if the reading left samples out, since they may be the waiters. A profile that has the metrics keeps them up to
 * date, however large it grows. */
static VALUE selection_add_delays_if_quick(VALUE self) {
    const pf2c_model *model = pf2c_binding_model_of(self);
    const pf2c_profile *profile = &model->profile;
    bool is_quick = is_small(profile) && profile->metrics.count + 2 <= PF2C_MAX_METRICS;
    if ((is_quick || pf2c_profile_delay_metrics(profile)) && !profile->skipped_samples && !model->users)
        selection_add_delays(self);
    return self;
}

void pf2c_binding_define_delays(VALUE native) {
    VALUE selection = rb_const_get(native, rb_intern("Selection"));
    rb_define_method(selection, "add_delays", selection_add_delays, 0);
    rb_define_method(selection, "add_delays_if_quick", selection_add_delays_if_quick, 0);
}
