#include "reader/why/findings.h"

bool pf2c_findings_begin(pf2c_findings *findings, const pf2c_selection *selection, const pf2c_units *units,
                         const pf2c_application *application) {
    *findings = (pf2c_findings){0};
    return true;
}

void pf2c_findings_add_sample(pf2c_findings *findings, const pf2c_sample *sample, const pf2c_unit *unit) {
}

void pf2c_findings_add_marker(pf2c_findings *findings, const pf2c_marker *marker, const pf2c_unit *unit) {
}

bool pf2c_findings_end(pf2c_findings *findings) {
    return true;
}

void pf2c_findings_free(pf2c_findings *findings) {
    pf2c_vector_free(&findings->rows);
}
