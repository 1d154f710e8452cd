#include "binding/binding.h"

void pf2c_binding_define_labels(VALUE native) {}
