/* Works out each stream's figures for the overview (overview.h). Whatever changes streams calls one
 * of these before it returns from the folder. */
#pragma once

#include "session/stream_state.h"

void figures_refresh_touched(struct sessions *all);
void figures_refresh_all(struct sessions *all);
