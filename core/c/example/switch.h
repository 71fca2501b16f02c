/* A 36-port switch whose registers are plain memory. */
#ifndef SWITCH_H
#define SWITCH_H

#include "madcap.h"

extern const madcap_device switch_device;

void switch_power_on(void);

#endif
