/* Converts the input as a profile of pf2's. Whatever the conversion accepts, the reader must. */
#include <stdlib.h>

#include "core/store/pf2prof.h"
#include "core/store/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    pf2c_buffer chunks = {0};
    pf2c_sink sink = pf2c_sink_to_buffer(&chunks);
    pf2c_error error;
    bool converted = pf2c_pf2prof_convert(data, size, &sink, &error);
    if (pf2c_sink_close(&sink) && converted) {
        pf2c_profile profile;
        pf2c_profile_init(&profile);
        pf2c_reader *reader = pf2c_reader_new(&profile);
        pf2c_reader_input *input = pf2c_reader_open(reader, "input");
        if (!pf2c_reader_feed(input, chunks.bytes, chunks.size, &error) || !pf2c_reader_finish(input, &error)) abort();
        pf2c_reader_free(reader);
        pf2c_profile_free(&profile);
    }
    pf2c_buffer_free(&chunks);
    return 0;
}
