#include "reader/formats.h"

#include <string.h>

#include "core/base/gzip.h"
#include "core/store/derived.h"
#include "reader/export/pprof.h"
#include "reader/export/viewer.h"
#include "reader/report/text.h"
#include "reader/why/json.h"
#include "reader/why/text.h"

static bool write_msgpack(const pf2c_selection *selection, const pf2c_export_options *options, pf2c_sink *sink,
                          pf2c_error *error) {
    return pf2c_derived_write(selection, options->gzip, sink, error);
}

const pf2c_format pf2c_formats[] = {
    {"callgrind", pf2c_callgrind_write, PF2C_GZIP_IF_ASKED},
    {"firefox", pf2c_firefox_write, PF2C_GZIP_IF_ASKED},
    {"text", pf2c_text_write, PF2C_GZIP_IF_ASKED},
    {"annotate", pf2c_text_annotate, PF2C_GZIP_IF_ASKED},
    {"why", pf2c_why_write_text, PF2C_GZIP_IF_ASKED},
    {"why-json", pf2c_why_write_json, PF2C_GZIP_IF_ASKED},
    {"msgpack", write_msgpack, PF2C_GZIP_BY_EXPORTER},
    {"pprof", pf2c_pprof_write, PF2C_GZIP_ALWAYS},
    {"speedscope", pf2c_speedscope_write, PF2C_GZIP_IF_ASKED},
    {"collapsed", pf2c_collapsed_write, PF2C_GZIP_IF_ASKED},
    {"viewer", pf2c_viewer_export, PF2C_GZIP_IF_ASKED},
    {"viewer-base", pf2c_viewer_export_base, PF2C_GZIP_IF_ASKED},
    {0},
};

const pf2c_format *pf2c_formats_find(const char *name) {
    for (const pf2c_format *format = pf2c_formats; format->name; format++) {
        if (strcmp(format->name, name) == 0) return format;
    }
    return NULL;
}

bool pf2c_formats_write(const pf2c_format *format, const pf2c_selection *selection, const pf2c_export_options *options,
                        pf2c_sink *sink, pf2c_error *error) {
    bool compress = format->gzip == PF2C_GZIP_ALWAYS || (format->gzip == PF2C_GZIP_IF_ASKED && options->gzip);
    if (!compress) return format->write(selection, options, sink, error);

    pf2c_sink compressed = pf2c_gzip_open(sink);
    bool done = format->write(selection, options, &compressed, error);
    compressed.failed |= !done;
    sink->failed |= !pf2c_gzip_close(&compressed);
    return done;
}
