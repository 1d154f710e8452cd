#include "core/profile/roles.h"

#include <string.h>

#include "core/profile/paths.h"

/* Reading a socket and taking a lock are not among the waits here, since they are parts of some piece of work. */
static const struct {
    const char *name;
    pf2c_role role;
} named_roles[] = {
    {"Pf2c.label", PF2C_ROLE_UNIT},
    {"Pf2c.mark", PF2C_ROLE_UNIT},
    {"Pf2c::Native::Labels.within", PF2C_ROLE_UNIT},
    {PF2C_FRAME_LOST, PF2C_ROLE_APPLICATION},
    {PF2C_FRAME_FIBER_WAIT, PF2C_ROLE_FIBER_WAIT},
    {"Kernel#sleep", PF2C_ROLE_PARKING},
    {"Kernel.sleep", PF2C_ROLE_PARKING},
    {"Thread.stop", PF2C_ROLE_PARKING},
    {"Thread::Queue#pop", PF2C_ROLE_PARKING},
    {"Thread::SizedQueue#pop", PF2C_ROLE_PARKING},
    {"Thread::Mutex#sleep", PF2C_ROLE_PARKING},
    {"Thread::ConditionVariable#wait", PF2C_ROLE_PARKING},
    {"Monitor#wait_for_cond", PF2C_ROLE_PARKING},
    {"IO.select", PF2C_ROLE_PARKING},
    {"Kernel#select", PF2C_ROLE_PARKING},
    {"Kernel.select", PF2C_ROLE_PARKING},
    {"NIO::Selector#select", PF2C_ROLE_PARKING},
    {"IO::Event::Selector::EPoll#select", PF2C_ROLE_PARKING},
    {"IO::Event::Selector::URing#select", PF2C_ROLE_PARKING},
    {"Socket#accept", PF2C_ROLE_PARKING},
    {"TCPServer#accept", PF2C_ROLE_PARKING},
    {"UNIXServer#accept", PF2C_ROLE_PARKING},
};

pf2c_role pf2c_role_of(const pf2c_profile *profile, const pf2c_frame *frame) {
    if (frame->category == PF2C_CATEGORY_APPLICATION) return PF2C_ROLE_APPLICATION;
    if (frame->category == PF2C_CATEGORY_NATIVE) return PF2C_ROLE_NONE;
    bool is_ruby = frame->category == PF2C_CATEGORY_GEM || frame->category == PF2C_CATEGORY_STDLIB;
    if (is_ruby && !pf2c_paths_is_built_in(pf2c_profile_text(profile, frame->file))) return PF2C_ROLE_LIBRARY;

    const char *name = pf2c_profile_text(profile, frame->name);
    for (size_t at = 0; at < PF2C_COUNT_OF(named_roles); at++) {
        if (strcmp(name, named_roles[at].name) == 0) return named_roles[at].role;
    }
    return PF2C_ROLE_NONE;
}
