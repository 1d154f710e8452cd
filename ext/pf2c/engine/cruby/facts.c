#include "engine/cruby/facts.h"

pf2c_vm_facts pf2c_vm;
