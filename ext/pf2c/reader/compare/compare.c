#include "reader/compare/compare.h"

#include <string.h>

bool pf2c_text_compare(const pf2c_selection *before, const pf2c_selection *after, const pf2c_export_options *options,
                       pf2c_text_diff_request *request, pf2c_sink *sink, pf2c_error *error) {
    bool by_line = pf2c_select_is_live(after) && request->mode != PF2C_DIFF_RELATIVE &&
                   strcmp(pf2c_select_metric_name(before), pf2c_select_metric_name(after)) == 0;
    return (by_line ? pf2c_text_growth : pf2c_text_diff)(before, after, options, request, sink, error);
}
