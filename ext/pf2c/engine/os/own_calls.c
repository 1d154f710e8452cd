#include "engine/os/own_calls.h"

_Thread_local unsigned pf2c_own_calls_depth __attribute__((tls_model("initial-exec")));
