#include "edgeaad.h"

uint32_t eaad_version(void) { return EAAD_VERSION; }
