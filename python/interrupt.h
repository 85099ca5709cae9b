/* Lets Ctrl-C stop a run on the main thread. */
#pragma once

#include "tensorc/tensorc.h"

#include <stdbool.h>

/* Call it once. Returns false with an exception set. */
bool prepare_interrupts(void);

/* On the main thread, makes a SIGINT that raises KeyboardInterrupt cancel the context too, and
 * returns true. Needs the GIL. */
bool begin_interruptible(tensorc_context *context);

/* Undoes that, and leaves the context ready to run. */
void end_interruptible(tensorc_context *context);
